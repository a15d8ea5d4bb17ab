// The strip above every view: the run's activity, on which a range is dragged, and the choice of threads.
import type { Recording } from "../data/recording";
import { memo } from "../model/lists";
import { isFiltered, selectedThreads, selectThreads, toggleThreads } from "../model/selection";
import { get, getSpan, numbersText, set, type Span } from "../model/state";
import { onDrag, prepare } from "../ui/canvas";
import { button, fill, make, withAttributes, type View } from "../ui/dom";
import { count, duration } from "../ui/format";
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
    role: "img",
    "aria-label": "Activity over the run. Drag to select a range.",
  });
  const title = make("summary");
  const list = make("div", "menu");
  const menu = make("details", "threads", title, list);
  const range = make("span", "range");
  const clear = button("Clear selection", () => set({ range: "", threads: "" }));
  const activities = memo<Float64Array>();
  const edges = ["From", "To"].map((name) =>
    withAttributes(make("input"), { type: "number", step: "any", min: "0", "aria-label": `${name}, in seconds` }),
  );
  const typeRange = (): void => {
    const [from, to] = edges.map(({ value }, side) =>
      value === "" ? [recording.start, recording.end][side] : 1e9 * Number(value),
    );
    for (const edge of edges) edge.setCustomValidity(from < to ? "" : "The range must end after it begins.");
    if (from < to) set({ range: edges.every(({ value }) => value === "") ? "" : numbersText([from, to]) });
    else range.textContent = "It must end after it begins";
  };
  for (const edge of edges) edge.addEventListener("change", typeRange);

  const length = recording.end - recording.start;
  const draw = (span: Span | undefined): void => {
    const activity = activities(get("threads"), () => activityOf(recording));
    const width = canvas.clientWidth;
    const pen = prepare(canvas, width, height);
    const most = Math.max(1, Math.min(Math.max(...activity), selectedThreads(recording).length));
    const edge = (bin: number): number => Math.round((bin * width) / bins);
    pen.fillStyle = styleColour("busy");
    activity.forEach((value, bin) =>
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
        withAttributes(
          button("only", () => selectThreads(recording, [index])),
          { "aria-label": `only ${name} ${tid}` },
        ),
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
  menu.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !menu.open) return;
    event.stopPropagation();
    menu.open = false;
    title.focus();
  });
  addEventListener("pointerdown", (event) => (menu.open &&= menu.contains(event.target as Node)));

  return {
    element: withAttributes(
      make(
        "section",
        "filters",
        menu,
        canvas,
        make("div", "chosen", make("span", "", edges[0], " to ", edges[1], " s"), make("span", "", range, clear)),
      ),
      { "aria-label": "Selection" },
    ),
    update() {
      const span = getSpan("range");
      const chosen = recording.countThreads(selectedThreads(recording));
      const all = recording.countThreads(listed);
      title.textContent = `${chosen < all ? `${count(chosen)} of ` : ""}${count(all)} active ${all === 1 ? "thread" : "threads"}`;
      range.textContent = span === undefined ? "Drag or type a range" : duration(span[1] - span[0]);
      edges.forEach((edge, side) => {
        edge.setCustomValidity("");
        edge.placeholder = ([recording.start, recording.end][side] / 1e9).toFixed(3);
        edge.value = span === undefined ? "" : String(span[side] / 1e9);
      });
      clear.hidden = !isFiltered();
      if (menu.open) fillList();
      draw(span);
    },
  };
}
