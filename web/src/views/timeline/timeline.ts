// The timeline's controls: zooming, selecting, and pointing at things.
import type { Recording } from "../../data/recording";
import { selectedThreads, selectThreads, toggleThreads } from "../../model/selection";
import { get, getNumbers, getSpan, numbersText, set, type Span } from "../../model/state";
import { onDrag, prepare } from "../../ui/canvas";
import { button, fill, link, make, sourceAt, withAttributes, type View } from "../../ui/dom";
import { place } from "../../ui/format";
import { addTooltip } from "../../ui/tooltip";
import { Layout } from "./layout";
import { paint, rulerHeight, type Scene } from "./painting";
import { Window, type Hit, type Track } from "./track";

const gutter = 190;
const foldWidth = 18;
const shortestView = 50;

export class TimelineView implements View {
  private readonly canvas = withAttributes(make("canvas"), {
    tabindex: "0",
    "aria-label": "Timeline. W and S zoom, A and D move.",
  });
  private readonly spacer = make("div");
  private readonly scroller = make("div", "tracks", this.canvas, this.spacer);
  private readonly status = withAttributes(make("div", "status"), { role: "status" });
  readonly element: HTMLElement;
  private layout?: Layout;
  private scene?: Scene;
  private pointer?: number;
  private foundAt = -1;

  constructor(private readonly recording: Recording) {
    const { limits } = recording.tables;
    const detail = limits.length === 0 ? "This page holds every event." : limits.join(" ");
    const controls = make(
      "div",
      "controls",
      button("Zoom in", () => this.zoom(0.5)),
      button("Zoom out", () => this.zoom(2)),
      button("Zoom to selection", () => this.show(getSpan("range"))),
      button("Whole run", () => this.show()),
      make("span", "notice", detail),
    );
    this.element = make(
      "div",
      "timeline",
      controls,
      this.scroller,
      fill(
        this.status,
        "Click for details, double-click to zoom, drag to select. Ctrl and the wheel, or W A S D, zoom and move.",
      ),
    );

    this.scroller.addEventListener("scroll", () => this.update());
    this.canvas.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
    this.canvas.addEventListener(
      "pointermove",
      (event) => (this.pointer = event.offsetX > gutter ? event.offsetX : undefined),
    );
    this.canvas.addEventListener("pointerleave", () => (this.pointer = undefined));
    this.canvas.addEventListener("dblclick", (event) => this.showHit(this.hitAt(event)));
    addTooltip(this.canvas, (event) => (event.buttons === 0 ? this.hitAt(event)?.lines : undefined));
    onDrag(
      this.canvas,
      (from, to, ended) => this.drag(from, to, ended),
      (event) => this.click(event),
    );
  }

  update(range = getSpan("range")): void {
    const [width, height] = [this.scroller.clientWidth, this.scroller.clientHeight];
    const [from, to] = getSpan("zoom") ?? [this.recording.start, this.recording.end];
    const top = this.scroller.scrollTop;
    let y = rulerHeight - top;
    const tracks = (this.layout ??= new Layout(this.recording))
      .tracks()
      .map((track): [Track, number] => [track, (y += track.height) - track.height]);
    this.spacer.style.height = `${Math.max(0, y + top - height)}px`;
    this.scene = {
      recording: this.recording,
      window: new Window(from, to, gutter, Math.max(width, gutter + 1)),
      height,
      tracks,
      range,
    };
    paint(prepare(this.canvas, width, height), this.scene);
  }

  press(event: KeyboardEvent): boolean {
    if (
      event.key === "Enter" &&
      get("search") !== "" &&
      !(event.target instanceof HTMLButtonElement || event.target instanceof HTMLAnchorElement)
    ) {
      this.findNext();
      return true;
    }
    const acts: Record<string, (() => void) | undefined> = {
      w: () => this.zoom(0.6, this.pointer),
      s: () => this.zoom(1 / 0.6, this.pointer),
      a: () => this.move(-200),
      d: () => this.move(200),
      arrowleft: () => this.move(-200),
      arrowright: () => this.move(200),
      arrowup: () => this.scroller.scrollBy(0, -60),
      arrowdown: () => this.scroller.scrollBy(0, 60),
      0: () => this.show(),
      z: () => this.show(getSpan("range")),
      x: () => set({ range: get("zoom") }),
    };
    acts[event.key.toLowerCase()]?.();
    return event.key.toLowerCase() in acts;
  }

  private get window(): Window {
    return (this.scene as Scene).window;
  }

  private show(span?: Span): void {
    const { start, end } = this.recording;
    if (span === undefined || span[1] - span[0] >= end - start) return set({ zoom: "" });
    const length = Math.max(span[1] - span[0], shortestView);
    const from = Math.max(start, Math.min((span[0] + span[1] - length) / 2, end - length));
    set({ zoom: numbersText([from, from + length]) });
  }

  private showHit(hit?: Hit): void {
    if (hit === undefined) return;
    const margin = (hit.span[1] - hit.span[0] || 1e6) / 4;
    this.show([hit.span[0] - margin, hit.span[1] + margin]);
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
    else this.update(span);
  }

  private trackAt({ offsetY }: MouseEvent): Track | undefined {
    return offsetY < rulerHeight
      ? undefined
      : this.scene?.tracks.find(([track, y]) => offsetY >= y && offsetY < y + track.height)?.[0];
  }

  private hitAt(event: MouseEvent): Hit | undefined {
    return event.offsetX < gutter ? undefined : this.trackAt(event)?.hit(this.window, event.offsetX);
  }

  private click(event: PointerEvent): void {
    const track = this.trackAt(event);
    if (event.offsetX >= gutter) return this.pin(this.hitAt(event));
    if (track === undefined) return;
    const { threads } = track;
    if (track.role === "thread" && event.offsetX < foldWidth) {
      const folded = getNumbers("folded");
      set({
        folded: numbersText(
          folded.includes(threads[0]) ? folded.filter((one) => one !== threads[0]) : [...folded, threads[0]],
        ),
      });
    } else if ((event.ctrlKey || event.metaKey || event.shiftKey) && get("threads") !== "") {
      toggleThreads(this.recording, threads);
    } else if (String(selectedThreads(this.recording)) === String(threads)) {
      set({ threads: "" });
    } else {
      selectThreads(this.recording, threads);
    }
  }

  private pin(hit?: Hit): void {
    if (hit === undefined) return;
    const [title, ...facts] = hit.lines;
    fill(
      this.status,
      make("strong", "", title),
      ...facts.filter(Boolean).map((fact) => make("span", "", fact)),
      link({ range: numbersText(hit.span) }, "Select its time"),
      hit.file ? link(sourceAt(hit.file, hit.line ?? 0), `See ${place(hit.file, hit.line ?? 0)}`) : false,
    );
  }

  private findNext(): void {
    const firstAfter = (time: number): [Hit, number] | undefined =>
      this.scene?.tracks
        .flatMap(([track, y]): [Hit, number][] => {
          const hit = track.find?.(time);
          return hit === undefined ? [] : [[hit, y]];
        })
        .sort((a, b) => a[0].span[0] - b[0].span[0])[0];
    const found = firstAfter(this.foundAt) ?? firstAfter(-1);
    if (found === undefined)
      return void fill(
        this.status,
        "No call, sample, region, lock or mark that is shown matches. A thread's triangle shows its deeper calls.",
      );
    this.foundAt = found[0].span[0];
    this.scroller.scrollBy(0, found[1] - this.scroller.clientHeight / 2);
    this.pin(found[0]);
    this.showHit(found[0]);
  }
}
