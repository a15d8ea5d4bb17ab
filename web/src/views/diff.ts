// Two recordings: a flame graph whose colour is the change, and the functions that changed.
import type { Detail } from "../data/detail";
import type { DiffSummary } from "../data/summary";
import type { Box } from "../model/call_boxes";
import { get, matchesSearch } from "../model/state";
import { choice, fill, link, make, warningsOf, withAttributes, type View } from "../ui/dom";
import { FlameGraph } from "../ui/flame_graph";
import { duration } from "../ui/format";
import { table, type Column } from "../ui/table";
import { tint } from "../ui/theme";

type Change = [before: number, after: number, noise: number];

interface Row {
  name: string;
  label: string;
  where: string;
  self: Change;
  total: Change;
}

interface Tables {
  functions: Row[];
  paths: [parent: number, routine: number, total: Change][];
}

interface ChangeBox extends Box {
  change: Change;
}

const root = -1;

function verdictOf([before, after, noise]: Change): string {
  return Math.abs(after - before) <= noise ? "noise" : after > before ? "slower" : "faster";
}

function difference([before, after]: Change): string {
  const share =
    before === 0
      ? "new"
      : after === 0
        ? "gone"
        : `${after < before ? "−" : "+"}${Math.abs((100 * (after - before)) / before).toFixed(1)}%`;
  return before === after ? "same" : `${after < before ? "−" : "+"}${duration(Math.abs(after - before))} (${share})`;
}

function colourOf(change: Change): string {
  const [before, after] = change;
  const verdict = verdictOf(change);
  return verdict === "noise"
    ? tint(215, 12, -4)
    : tint(verdict === "slower" ? 8 : 210, 90, -6 + (20 * Math.abs(after - before)) / Math.max(before, after));
}

function treeOf({ paths }: Tables, widthOf: (change: Change) => number): ChangeBox {
  const children = paths.map((): ChangeBox[] => []);
  const boxes = paths.map(([, routine, change], index) => ({
    id: index === 0 ? root : routine,
    value: widthOf(change),
    change,
    children: () => children[index],
  }));
  paths.forEach(([parent], index) => index > 0 && children[parent].push(boxes[index]));
  for (const list of children) list.sort((a, b) => b.value - a.value);
  return boxes[0];
}

function columnsOf(): Column<Row>[] {
  const time = (title: string, index: number): Column<Row> => ({
    title,
    isNumber: true,
    key: (row) => row.self[index],
    cell: (row) => duration(row.self[index]),
  });
  // Real changes come before any noise.
  const size = ({ self }: Row): number => Math.abs(self[1] - self[0]) * (verdictOf(self) === "noise" ? 1e-12 : 1);
  return [
    {
      title: "Change",
      isNumber: true,
      key: size,
      cell: (row) => make("span", verdictOf(row.self), difference(row.self)),
    },
    time("Old", 0),
    time("New", 1),
    time("Noise", 2),
    { title: "Verdict", isNumber: true, key: (row) => verdictOf(row.self), cell: (row) => verdictOf(row.self) },
    {
      title: "Function",
      key: (row) => row.label.toLowerCase(),
      cell: (row) => withAttributes(make("span", "", row.label), { title: row.name }),
    },
    { title: "Where", key: (row) => row.where, cell: (row) => row.where },
  ];
}

export function diffView(summary: DiffSummary, detail?: Detail): View {
  const tables = detail?.tables as Tables | undefined;
  const graph = new FlameGraph<ChangeBox>();
  const controls = make("div", "controls");
  const functions = make("section");
  const answer = make(
    "section",
    "answer",
    make("h2", "", "What changed"),
    ...summary.answer.map((text) => make("p", "", text)),
  );
  return {
    element: make("div", "diff", answer, warningsOf(summary.warnings), controls, graph.element, functions),
    press: (event) => graph.press(event),
    update() {
      if (tables === undefined) return;
      const rowOf = ({ id }: ChangeBox): Pick<Row, "name" | "label" | "where"> =>
        tables.functions[id] ?? { name: "", label: "all", where: "" };
      const widths = [
        ["both", "Width: both runs"],
        ["new", "New"],
        ["old", "Old"],
      ] as [string, string][];
      const legend = make(
        "span",
        "",
        make("span", "slower", "Red is slower"),
        ", ",
        make("span", "faster", "blue is faster"),
        ", and grey is within the noise.",
      );
      fill(controls, choice("time", widths), legend, get("focus") !== "" && link({ focus: "" }, "Zoom out"));
      graph.show(
        treeOf(tables, ([before, after]) =>
          get("time") === "new" ? after : get("time") === "old" ? before : before + after,
        ),
        {
          label: (box) => rowOf(box).label,
          colour: ({ change }) => colourOf(change),
          matches: (box) => matchesSearch(rowOf(box).name),
          describe: (box) => [
            rowOf(box).label,
            `${duration(box.change[0])} to ${duration(box.change[1])}`,
            `${difference(box.change)}: ${verdictOf(box.change)}`,
            rowOf(box).where,
          ],
          links: () => [],
        },
      );
      const rows = tables.functions.filter(
        (row) => row.self[0] + row.self[1] > 0 && matchesSearch(row.name, row.where),
      );
      fill(
        functions,
        make("h2", "", `${summary.time} of each function's own`),
        table(columnsOf(), rows, { most: 50, sortable: true }),
      );
    },
  };
}
