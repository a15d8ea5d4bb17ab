// The strip above every view: the run's activity, on which a range is dragged, and the choice of threads.
import type { Recording } from "../data/recording";
import { isFiltered, selectedThreads, selectThreads, toggleThreads } from "../model/selection";
import { get, getSpan, numbersText, set, type Span } from "../model/state";
import { onDrag, prepare } from "../ui/canvas";
import { button, fill, make, withAttributes, type View } from "../ui/dom";
import { count, duration, moment } from "../ui/format";
import { styleColour } from "../ui/theme";

const height = 38;
const bins = 400;
const mostListed = 2000;

// How many of the threads were busy in each bin, on average.
function activityOf(recording: Recording): Float64Array {
  const found = new Float64Array(bins + 1);
  const scale = bins / (recording.end - recording.start);
  const kind = recording.kinds.includes("processor") ? "processor" : recording.kinds[0];
  for (const thread of selectedThreads(recording)) {
    const cells = recording.cells(thread, kind);
    for (let i = 0; cells !== undefined && i < cells.from.length; i++) {
      const from = (cells.from[i] - recording.start) * scale;
      const to = (cells.to[i] - recording.start) * scale;
      for (let bin = Math.floor(from); bin < to; bin++)
        found[bin] += (cells.weight[i] * scale * (Math.min(to, bin + 1) - Math.max(from, bin))) / (to - from);
    }
  }
  return found;
}

export function filtersView(recording: Recording): View {
  const { threads } = recording.tables;
  const listed = recording.listedThreads();
  const canvas = withAttributes(make("canvas", "strip"), {
    "aria-label": "Activity over the run. Drag to select a range.",
  });
  const title = make("summary");
  const list = make("div", "menu");
  const menu = make("details", "threads", title, list);
  const range = make("span", "range");
  const clear = button("Clear selection", () => set({ range: "", threads: "" }));
  let activity: { of: string; values: Float64Array } | undefined;

  const length = recording.end - recording.start;
  const draw = (span: Span | undefined): void => {
    if (activity?.of !== get("threads")) activity = { of: get("threads"), values: activityOf(recording) };
    const width = canvas.clientWidth;
    const pen = prepare(canvas, width, height);
    const most = Math.max(1, Math.min(Math.max(...activity.values), selectedThreads(recording).length));
    const edge = (bin: number): number => Math.round((bin * width) / bins);
    pen.fillStyle = styleColour("busy");
    activity.values.forEach((value, bin) =>
      pen.fillRect(edge(bin), height, edge(bin + 1) - edge(bin), -Math.min(value / most, 1) * (height - 6)),
    );
    if (span === undefined) return;
    const [left, right] = span.map((time) => ((time - recording.start) / length) * width);
    pen.fillStyle = styleColour("veil");
    pen.fillRect(0, 0, left, height);
    pen.fillRect(right, 0, width - right, height);
    pen.strokeStyle = styleColour("accent");
    pen.strokeRect(left, 0.5, right - left, height - 1);
  };
  const timeAt = (x: number): number => recording.start + Math.min(Math.max(x / canvas.clientWidth, 0), 1) * length;
  const drag = (from: number, to: number, ended: boolean): void => {
    const span: Span = [timeAt(Math.min(from, to)), timeAt(Math.max(from, to))];
    if (ended) set({ range: numbersText(span) });
    else draw(span);
  };
  onDrag(canvas, drag, () => set({ range: "" }));

  const fillList = (): void => {
    const chosen = new Set(selectedThreads(recording));
    const rows = listed.slice(0, mostListed).map((index) => {
      const { name, tid, process } = threads[index];
      const box = withAttributes(make("input"), { type: "checkbox", id: `thread-${index}` });
      box.checked = chosen.has(index);
      box.addEventListener("change", () => toggleThreads(recording, [index]));
      return make(
        "div",
        "",
        make("label", "", box, `${name} ${tid}`, make("small", "", process)),
        button("only", () => selectThreads(recording, [index])),
      );
    });
    fill(
      list,
      button("All threads", () => set({ threads: "" })),
      ...rows,
      listed.length > mostListed && make("small", "", "The timeline has the others."),
    );
  };
  menu.addEventListener("toggle", fillList);
  addEventListener("pointerdown", (event) => (menu.open &&= menu.contains(event.target as Node)));

  return {
    element: make("div", "filters", menu, canvas, make("div", "chosen", range, clear)),
    update() {
      const span = getSpan("range");
      const chosen = recording.countThreads(selectedThreads(recording));
      const all = recording.countThreads(listed);
      title.textContent = `${chosen < all ? `${count(chosen)} of ` : ""}${count(all)} active ${all === 1 ? "thread" : "threads"}`;
      range.textContent =
        span === undefined
          ? "← Drag to select a range"
          : `${duration(span[1] - span[0])} from ${moment(span[0], (span[1] - span[0]) / 100)}`;
      clear.hidden = !isFiltered();
      if (menu.open) fillList();
      draw(span);
    },
  };
}
