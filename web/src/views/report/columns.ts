// What the tables of a selection are made of.
import type { Frame } from "../../data/tables";
import { frameText } from "../../items/item";
import { get, matchesSearch } from "../../model/state";
import { make, type Child } from "../../ui/dom";
import { table, type Column } from "../../ui/table";
import { frameLink } from "../parts";

// NaN is left blank.
export function figure<Row>(title: string, key: (row: Row) => number, format: (value: number) => string): Column<Row> {
  return { title, isNumber: true, key, cell: (row) => (Number.isNaN(key(row)) ? "" : format(key(row))) };
}

export function words<Row>(title: string, key: (row: Row) => string): Column<Row> {
  return { title, key, cell: key };
}

export function where<Row>(title: string, frameOf: (row: Row) => Frame | undefined): Column<Row> {
  const frame = (row: Row): Frame => frameOf(row) ?? ["", "", 0];
  return { title, key: (row) => frameText(frame(row)), cell: (row) => frameLink(frame(row)) };
}

// Sorted by the first column. Nothing if it has no rows.
export function section<Row>(title: string, columns: Column<Row>[], all: Row[]): Child {
  const rows =
    get("search") === ""
      ? all
      : all.filter((row) =>
          matchesSearch(...columns.filter((one) => !one.isNumber).map((one) => String(one.key(row)))),
        );
  return rows.length > 0 && make("section", "", make("h2", "", title), table(columns, rows, { most: 12 }));
}
