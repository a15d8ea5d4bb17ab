// The timeline's controls: zooming, selecting, and pointing at things.
import type { Recording } from "../../data/recording";
import { idOf, type Direction, type Item } from "../../items/item";
import { goingTo, itemOf, zoomAround, zoomText } from "../../items/items";
import { memo } from "../../model/lists";
import { selectedThreads, selectThreads, toggleThreads } from "../../model/selection";
import { get, getSpan, matchesSearch, numbersText, remember, set, type Span } from "../../model/state";
import { onDrag, prepare } from "../../ui/canvas";
import { button, fill, make, withAttributes, type View } from "../../ui/dom";
import { count } from "../../ui/format";
import { addTooltip } from "../../ui/tooltip";
import { functionMatches } from "../parts";
import { Arrows } from "./arrows";
import { detailsOf, tooltipOf } from "./details";
import { aboveOrBelow, beside, nextMatch } from "./finding";
import { Layout } from "./layout";
import { edgeOf, paint, rulerHeight, type Scene } from "./painting";
import { Window, type Placed, type Track } from "./track";

const gutter = 190;
const foldWidth = 18;
const hint =
  "Click or use the arrows for details, double-click to zoom, drag to select. Ctrl and the wheel, or W A S D, zoom and move.";

function toggleMetrics(): void {
  set({ metrics: get("metrics") === "" ? "shown" : "" });
}

export class TimelineView implements View {
  private readonly canvas = withAttributes(make("canvas"), {
    tabindex: "0",
    role: "application",
    "aria-label": "Timeline. Arrows select, W and S zoom, A and D move.",
  });
  private readonly spacer = make("div");
  private readonly scroller = make("div", "tracks", this.canvas, this.spacer);
  private readonly status = withAttributes(make("div", "status"), { role: "status" });
  private readonly details = withAttributes(make("section", "details"), {
    "aria-label": "Details",
    "aria-live": "polite",
  });
  private readonly metrics = button("Metrics", toggleMetrics);
  readonly element: HTMLElement;
  private readonly layout: Layout;
  private readonly items = memo<Item | undefined>();
  private readonly tips = memo<string[] | undefined>();
  private arrows?: Arrows;
  private scene?: Scene;
  private pointer?: number;
  private revealed = "";
  private top = "";

  constructor(private readonly recording: Recording) {
    this.layout = new Layout(recording);
    const { limits, counters } = recording.tables;
    const detail = limits.length === 0 ? "This page holds every event." : limits.join(" ");
    const controls = make(
      "div",
      "controls",
      button("Zoom in", () => this.zoom(0.5)),
      button("Zoom out", () => this.zoom(2)),
      button("Zoom to selection", () => this.show(getSpan("range"))),
      button("Whole run", () => this.show()),
      counters.some(({ pid }) => pid === 0) && this.metrics,
      make("span", "notice", detail),
    );
    this.element = make("div", "timeline", controls, this.scroller, this.status, this.details);

    this.scroller.addEventListener("scroll", () => {
      this.rememberTop();
      this.draw();
    });
    this.canvas.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
    this.canvas.addEventListener(
      "pointermove",
      (event) => (this.pointer = event.offsetX > gutter ? event.offsetX : undefined),
    );
    this.canvas.addEventListener("pointerleave", () => (this.pointer = undefined));
    this.canvas.addEventListener("dblclick", (event) => event.offsetX >= gutter && this.zoomToSelected());
    addTooltip(this.canvas, (event) => {
      const id = event.buttons === 0 ? this.hitAt(event) : undefined;
      return id === undefined
        ? undefined
        : this.tips(id, () => [itemOf(recording, id) ?? []].flat().flatMap(tooltipOf));
    });
    onDrag(
      this.canvas,
      (from, to, ended) => this.drag(from, to, ended),
      (event) => this.click(event),
    );
  }

  update(): void {
    const { selected } = this;
    this.details.hidden = selected === undefined;
    fill(
      this.details,
      ...(selected ? detailsOf(this.recording, selected, this.layout.folding(selected.thread ?? -1, selected)) : []),
    );
    this.metrics.setAttribute("aria-pressed", String(get("metrics") !== ""));
    const tracks = this.place(0);
    this.sizeFor(tracks);
    this.scroller.scrollTop = Number(get("top")) || 0;
    // A link that drops the scroll position may be to what is selected already.
    if (get("top") === "" && this.top !== "") this.revealed = `  ${get("metrics")}`;
    this.top = get("top");
    this.reveal(tracks);
    this.draw();
  }

  press(event: KeyboardEvent): boolean {
    const { selected, scene } = this;
    if (scene === undefined) return false;
    const step = (direction: Direction): void => {
      const id = selected ? beside(scene, selected, direction) : aboveOrBelow(scene, selected, 1);
      if (id === undefined) this.move(200 * direction);
      else this.select(id);
    };
    const acts: Record<string, (() => void) | undefined> = {
      w: () => this.zoom(0.6, this.pointer),
      s: () => this.zoom(1 / 0.6, this.pointer),
      a: () => this.move(-200),
      d: () => this.move(200),
      n: () => this.goTo(selected?.neighbour(1)),
      p: () => this.goTo(selected?.neighbour(-1)),
      arrowleft: () => step(-1),
      arrowright: () => step(1),
      arrowup: () => this.select(aboveOrBelow(scene, selected, -1)),
      arrowdown: () => this.select(aboveOrBelow(scene, selected, 1)),
      enter: () => (get("search") !== "" ? this.findNext() : this.zoomToSelected()),
      0: () => this.show(),
      z: () => this.show(getSpan("range")),
      x: () => set({ range: get("zoom") }),
    };
    // The panes of the details scroll by these.
    if (event.key.startsWith("Arrow") && (event.target as Element).matches?.(".pane")) return false;
    acts[event.key.toLowerCase()]?.();
    return event.key.toLowerCase() in acts;
  }

  private get selected(): Item | undefined {
    return this.items(get("item"), () => itemOf(this.recording, get("item")));
  }

  private get window(): Window {
    return (this.scene as Scene).window;
  }

  private place(top: number): Placed[] {
    let y = rulerHeight - top;
    return this.layout.tracks(this.selected).map((track): Placed => [track, (y += track.height) - track.height]);
  }

  // The canvas stays in sight, and the spacer gives the scroll bar its length.
  private sizeFor(tracks: Placed[]): void {
    const [last, y] = tracks.at(-1) ?? [{ height: 0 }, 0];
    const height = this.scroller.clientHeight;
    this.canvas.style.height = `${height}px`;
    this.spacer.style.height = `${Math.max(0, y + last.height - height)}px`;
  }

  private rememberTop(): void {
    const top = Math.round(this.scroller.scrollTop);
    if (top !== Number(get("top")) && this.element.isConnected)
      remember({ top: (this.top = top === 0 ? "" : String(top)) });
  }

  // Scrolls to what has just been chosen, if it is out of sight.
  private reveal(tracks: Placed[]): void {
    const chosen = `${get("item")} ${get("threads")} ${get("metrics")}`;
    const before = this.revealed.split(" ");
    if (chosen === this.revealed) return;
    this.revealed = chosen;
    const threads = new Set(get("threads") === "" ? [] : selectedThreads(this.recording));
    const isWanted = (track: Track): boolean =>
      before[2] === "" && get("metrics") !== ""
        ? track.role === "metrics"
        : this.selected
          ? track.key === this.selected.track
          : track.role === "thread" && threads.has(track.threads[0]);
    const { scrollTop, clientHeight } = this.scroller;
    const wanted = tracks.filter(([track]) => isWanted(track));
    const shows = ([{ height }, y]: Placed): boolean =>
      y >= scrollTop + rulerHeight && y + height <= scrollTop + clientHeight;
    if (wanted.length === 0 || wanted.some(shows)) return;
    this.scroller.scrollTop = wanted[0][1] - clientHeight / 3;
    this.rememberTop();
  }

  private draw(range = getSpan("range")): void {
    const { recording, selected } = this;
    const [width, height] = [this.scroller.clientWidth, this.scroller.clientHeight];
    const [from, to] = getSpan("zoom") ?? [recording.start, recording.end];
    const window = new Window(from, to, gutter, Math.max(width, gutter + 1));
    const tracks = this.place(this.scroller.scrollTop);
    const arrows = (this.arrows ??= new Arrows(recording));
    arrows.layOut(window, tracks, height, edgeOf(selected));
    this.scene = { recording, window, height, tracks, arrows, range, selected };
    paint(prepare(this.canvas, width, height), this.scene);
    const thinned = `${count(arrows.drawn)} of ${count(arrows.inSight)} arrows are drawn: the longest wait in each stretch of a row. Zoom in for the rest.`;
    this.say(arrows.drawn < arrows.inSight ? thinned : hint);
  }

  private say(text: string): void {
    if (this.status.textContent !== text) fill(this.status, text);
  }

  private show(span?: Span): void {
    set({ zoom: zoomText(this.recording, span) });
  }

  private select(id?: string): void {
    if (id !== undefined) set({ item: id });
  }

  private goTo(id?: string): void {
    const item = itemOf(this.recording, id);
    if (item !== undefined) set(goingTo(this.recording, item));
  }

  private zoomToSelected(): void {
    if (this.selected !== undefined) set({ zoom: zoomAround(this.recording, this.selected.span, 0.25) });
  }

  private zoom(factor: number, x = (this.window.left + this.window.right) / 2): void {
    const { from, to } = this.window;
    const fixed = this.window.time(x);
    this.show([fixed + (from - fixed) * factor, fixed + (to - fixed) * factor]);
  }

  private move(pixels: number): void {
    this.show([this.window.time(this.window.left + pixels), this.window.time(this.window.right + pixels)]);
  }

  private turnWheel(event: WheelEvent): void {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (event.ctrlKey || event.metaKey)
      this.zoom(Math.exp(Math.max(-1, Math.min(1, (event.deltaY * scale) / 200))), this.pointer);
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      this.move((event.deltaX || event.deltaY) * scale);
    else return;
    event.preventDefault();
  }

  private drag(from: number, to: number, ended: boolean): void {
    const time = (x: number): number => this.window.time(Math.min(Math.max(x, gutter), this.window.right));
    const span: Span = [time(Math.min(from, to)), time(Math.max(from, to))];
    if (ended) set({ range: numbersText(span) });
    else this.draw(span);
  }

  private trackAt({ offsetY }: MouseEvent): Track | undefined {
    return offsetY < rulerHeight
      ? undefined
      : this.scene?.tracks.find(([track, y]) => offsetY >= y && offsetY < y + track.height)?.[0];
  }

  private hitAt(event: MouseEvent): string | undefined {
    if (event.offsetX < gutter || event.offsetY < rulerHeight) return undefined;
    const edge = this.arrows?.at(event.offsetX, event.offsetY);
    return edge !== undefined ? idOf("edge", edge) : this.trackAt(event)?.hit(this.window, event.offsetX);
  }

  private click(event: PointerEvent): void {
    const track = this.trackAt(event);
    if (track?.role === "metrics") return toggleMetrics();
    if (event.offsetX >= gutter) return this.select(this.hitAt(event));
    if (track === undefined) return;
    const { threads } = track;
    if (track.role === "thread" && event.offsetX < foldWidth) {
      set(this.layout.folding(threads[0], this.selected).changes);
    } else if ((event.ctrlKey || event.metaKey || event.shiftKey) && get("threads") !== "") {
      toggleThreads(this.recording, threads);
    } else if (String(selectedThreads(this.recording)) === String(threads)) {
      set({ threads: "" });
    } else {
      selectThreads(this.recording, threads);
    }
  }

  private findNext(): void {
    const { recording, selected } = this;
    const isMatch =
      selected &&
      (selected.routine === undefined ? matchesSearch(selected.title) : functionMatches(recording, selected.routine));
    const found = nextMatch(recording, isMatch ? selected.span[0] : -1) ?? nextMatch(recording, -1);
    if (found === undefined) this.say("No call, sample, region, lock or mark of the selected threads matches.");
    else set({ item: found.id, zoom: zoomAround(this.recording, found.span, 0.25) });
  }
}
