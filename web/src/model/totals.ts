// Time by call path, function and line, within the selection. Recursion counts once in a total.
import type { Nodes, Recording, TimeKind } from "../data/recording";
import { entry, memo } from "./lists";
import { selectedThreads, selectedTime } from "./selection";
import { get } from "./state";
import { visitCells } from "./tallies";
import { transform, transformsOf, type Transform } from "./transforms";

export interface Times {
  self: number;
  total: number;
  calls: number;
}

export interface LineTimes extends Times {
  file: number;
  line: number;
  routine: number;
  own: number; // With the library code that it calls.
}

const noTimes = (): Times => ({ self: 0, total: 0, calls: 0 });

export class Totals {
  readonly nodes: Nodes;
  // By node.
  readonly self: Float64Array;
  readonly total: Float64Array;
  private readonly calls: Float64Array;
  private byFunction?: Map<number, Times>;
  private byLine?: LineTimes[];

  constructor(
    readonly recording: Recording,
    readonly kind: TimeKind,
    transforms: Transform[],
  ) {
    const self = (this.self = new Float64Array(recording.nodes.parent.length));
    const calls = (this.calls = new Float64Array(self.length));
    for (const thread of selectedThreads(recording))
      visitCells(recording.cells(thread, kind), (node, weight, count) => {
        self[node] += weight;
        calls[node] += count;
      });
    const { parent } = (this.nodes = transform(recording.nodes, transforms, self, calls));
    this.total = this.self.slice();
    for (let node = parent.length - 1; node > 0; node--) this.total[parent[node]] += this.total[node];
  }

  get sum(): number {
    return this.total[0];
  }

  functions(): Map<number, Times> {
    if (this.byFunction !== undefined) return this.byFunction;
    const found = (this.byFunction = new Map<number, Times>());
    const { routine } = this.nodes;
    this.add(
      this.recording.functions.length,
      (node) => routine[node],
      (key) => entry(found, key, noTimes),
    );
    return found;
  }

  lines(): LineTimes[] {
    if (this.byLine !== undefined) return this.byLine;
    const { places, tables } = this.recording;
    const { nodes } = this;
    const rows: LineTimes[] = [];
    const indexes = new Map<string, number>();
    const rowOfPlace = places.line.map((line, place) =>
      entry(
        indexes,
        `${places.file[place]}:${line}`,
        () => rows.push({ ...noTimes(), own: 0, file: places.file[place], line, routine: places.routine[place] }) - 1,
      ),
    );
    this.add(
      rows.length,
      (node) => rowOfPlace[nodes.place[node]],
      (key) => rows[key],
    );
    const ownRow = new Int32Array(nodes.parent.length).fill(-1);
    for (let node = 1; node < ownRow.length; node++) {
      const row = rowOfPlace[nodes.place[node]];
      const isOwn = tables.files[rows[row].file].own && rows[row].line !== 0;
      ownRow[node] = isOwn ? row : ownRow[nodes.parent[node]];
      if (ownRow[node] >= 0) rows[ownRow[node]].own += this.self[node];
      if (!isOwn) rows[row].own += this.self[node];
    }
    return (this.byLine = rows.filter((row) => row.line !== 0 && row.total > 0));
  }

  neighbours(of: number, side: "callers" | "callees"): Map<number, Times> {
    const { parent, routine } = this.nodes;
    const found = new Map<number, Times>();
    const other = (node: number): number => {
      const [near, far] =
        side === "callers" ? [routine[node], routine[parent[node]]] : [routine[parent[node]], routine[node]];
      return near === of && far !== of ? far : 0;
    };
    this.add(this.recording.functions.length, other, (key) => entry(found, key, noTimes));
    found.delete(0);
    return found;
  }

  // Walks the tree depth first, counting what is on the stack.
  private add(keys: number, keyOf: (node: number) => number, timesOf: (key: number) => Times): void {
    const { parent, firstChild, nextSibling } = this.nodes;
    const depths = new Uint32Array(keys);
    for (let node = firstChild[0]; node !== 0;) {
      const key = keyOf(node);
      if (this.total[node] + this.calls[node] > 0) {
        const times = timesOf(key);
        times.self += this.self[node];
        times.calls += this.calls[node];
        if (depths[key] === 0) times.total += this.total[node];
      }
      depths[key]++;
      let next = firstChild[node];
      for (; next === 0 && node !== 0; node = parent[node]) {
        depths[keyOf(node)]--;
        next = nextSibling[node];
      }
      node = next;
    }
  }
}

const ofSelection = memo<Map<string, Totals>>();

export function totalsOf(recording: Recording, kind: TimeKind, transforms: Transform[] = []): Totals {
  const known = ofSelection(`${get("range")} ${get("threads")}`, () => new Map());
  return entry(known, kind + JSON.stringify(transforms), () => new Totals(recording, kind, transforms));
}

// Of the kind of time that the reader has chosen, and with their transforms.
export function chosenTotals(recording: Recording): Totals {
  return totalsOf(recording, selectedTime(recording), transformsOf(recording));
}
