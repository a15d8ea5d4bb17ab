// Coverage by file and by function.
import {
  firstOfNote,
  percentOf,
  type Coverage,
  type CoveredFile,
  type CoveredFunction,
  type Shares,
} from "../../data/coverage";
import type { CoverageSummary } from "../../data/summary";
import { matchesSearch } from "../../model/state";
import { bar, fill, link, make, sourceAt, warningsOf, withAttributes, type Child, type View } from "../../ui/dom";
import { count, place } from "../../ui/format";
import { table, type Column } from "../../ui/table";

interface Counted {
  shares: Shares;
}

function shareColumn(title: string, kind: keyof Shares): Column<Counted> {
  return {
    title,
    isNumber: true,
    key: ({ shares }) => shares[kind][0] / (shares[kind][1] || 1),
    cell: ({ shares: { [kind]: share } }) =>
      share[1] > 0 &&
      make(
        "span",
        "pair",
        `${count(share[0])} / ${count(share[1])}`,
        bar(share[0] / share[1], percentOf(share), "share"),
      ),
  };
}

const missedColumn: Column<Counted> = {
  title: "Missed",
  isNumber: true,
  key: ({ shares: { lines } }) => lines[1] - lines[0],
  cell: ({ shares: { lines } }) => count(lines[1] - lines[0]),
};

function tableOrNotice<Row>(columns: Column<Row>[], rows: Row[]): Child {
  return rows.length > 0
    ? table(columns, rows, { most: 200, sortable: true })
    : make("p", "notice", "Nothing matches the search.");
}

function filesTable({ files, root }: Coverage): Child {
  const changed: Column<CoveredFile> = {
    title: "Changed",
    isNumber: true,
    key: (file) => file.changed.length,
    cell: (file) => count(file.changed.length),
  };
  const columns: Column<CoveredFile>[] = [
    ...(files.some((file) => file.changed.length > 0) ? [changed] : []),
    missedColumn,
    shareColumn("Lines", "lines"),
    shareColumn("Functions", "functions"),
    shareColumn("Branches", "branches"),
    {
      title: "File",
      key: (file) => file.path,
      cell: (file) => link(sourceAt(file.path, firstOfNote(file)), file.path.slice(root.length)),
    },
  ];
  return (
    files.length > 0 &&
    make(
      "section",
      "",
      make("h2", "", `Files in ${root || "."}`),
      tableOrNotice(
        columns,
        files.filter((file) => matchesSearch(file.path)),
      ),
    )
  );
}

// It is shown before the tables have been decoded.
export function filesView(summary: CoverageSummary, coverage?: Coverage): View {
  const element = make("div");
  return {
    element,
    update() {
      fill(
        element,
        make("section", "answer", make("h2", "", "What ran"), ...summary.answer.map((text) => make("p", "", text))),
        warningsOf(summary.warnings),
        coverage === undefined ? make("p", "notice", "Reading the rest…") : filesTable(coverage),
      );
    },
  };
}

export function coveredFunctionsView({ functions, counts }: Coverage): View {
  const element = make("div");
  const where = ({ file, line, module }: CoveredFunction): string => (file === "" ? module : place(file, line));
  const columns: Column<CoveredFunction>[] = [
    missedColumn,
    {
      title: counts ? "Calls" : "Ran",
      isNumber: true,
      key: (row) => row.calls,
      cell: (row) => (counts ? count(row.calls) : row.calls > 0 ? "yes" : "no"),
    },
    shareColumn("Lines", "lines"),
    shareColumn("Branches", "branches"),
    shareColumn("Blocks", "blocks"),
    {
      title: "Function",
      key: (row) => row.label.toLowerCase(),
      cell: (row) => withAttributes(make("span", "", row.label), { title: row.name }),
    },
    {
      title: "Where",
      key: where,
      cell: (row) => (row.file === "" ? where(row) : link(sourceAt(row.file, row.line), where(row))),
    },
  ];
  return {
    element,
    update: () =>
      void fill(
        element,
        tableOrNotice(
          columns,
          functions.filter((row) => matchesSearch(row.name, where(row))),
        ),
      ),
  };
}
