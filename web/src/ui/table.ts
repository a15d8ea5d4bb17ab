import { get, set } from "../model/state";
import { button, make, withAttributes, type Child } from "./dom";
import { count } from "./format";

export interface Column<Row> {
  title: string;
  // Numbers sort from the largest, and text from A.
  key: (row: Row) => number | string;
  cell: (row: Row) => Child;
  isNumber?: boolean;
}

export interface TableOptions<Row> {
  most: number;
  sortable?: boolean;
  isCurrent?: (row: Row) => boolean;
}

const step = 500;

// It is sorted by its first column, unless the reader chooses another.
export function table<Row>(columns: Column<Row>[], rows: Row[], options: TableOptions<Row>): HTMLElement {
  const wanted = options.sortable ? get("sort") : "";
  const sorted = columns.find((column) => column.title === wanted.replace(/^-/, "")) ?? columns[0];
  const isReversed = wanted.startsWith("-");
  const descends = Boolean(sorted.isNumber) !== isReversed;
  const order = rows
    .map((row) => ({ row, key: sorted.key(row) }))
    .sort((a, b) => (a.key === b.key ? 0 : a.key < b.key === descends ? 1 : -1));

  const heading = (column: Column<Row>): HTMLElement => {
    const resort = (): void => set({ sort: (column === sorted && !isReversed ? "-" : "") + column.title });
    const cell = make(
      "th",
      column.isNumber ? "number" : "",
      options.sortable ? withAttributes(button(column.title, resort), { id: `sort-${column.title}` }) : column.title,
    );
    return options.sortable && column === sorted
      ? withAttributes(cell, { "aria-sort": descends ? "descending" : "ascending" })
      : cell;
  };
  const body = make("tbody");
  const more = button("", () => show(step), "more");
  const show = (further: number): void => {
    const first = body.rows.length;
    for (const { row } of order.slice(first, first + further))
      body.append(
        make(
          "tr",
          options.isCurrent?.(row) ? "current" : "",
          ...columns.map((column) => make("td", column.isNumber ? "number" : "text", column.cell(row))),
        ),
      );
    more.textContent = `Show more of the other ${count(order.length - body.rows.length)}`;
    if (body.rows.length === order.length && document.activeElement === more)
      withAttributes(body.rows[first], { tabindex: "-1" }).focus();
    more.hidden = body.rows.length === order.length;
  };
  // The current row stays in the table, also one that the reader had to ask for.
  const current = order.findIndex(({ row }) => options.isCurrent?.(row));
  show(options.most + step * Math.max(0, Math.ceil((current + 1 - options.most) / step)));
  return make(
    "div",
    "table",
    make("table", "", make("thead", "", make("tr", "", ...columns.map(heading))), body),
    more,
  );
}
