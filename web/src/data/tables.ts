// The part of a profile's detail that is JSON. src/present/web writes it.

export interface SourceFile {
  path: string;
  changed: boolean;
  own: boolean;
  lines: [number, string][];
}

export interface Cell {
  text: string;
  file?: string;
  line?: number;
}

export interface Section {
  title: string;
  before: string[];
  columns: { title: string; isNumber: boolean }[];
  rows: Cell[][];
  after: string[];
}

export interface Thread {
  pid: number;
  tid: number;
  name: string;
  process: string;
  rank: number | null;
  selected: boolean; // One that --thread left out is named only as a creator or a waker.
}

// Those of process 0 are the machine's metrics.
export interface Counter {
  pid: number;
  name: string;
  points: [time: number, last: number, least: number, most: number][];
}

export type Frame = [label: string, file: string, line: number];

export interface Label {
  use: "place" | "wait" | "hold" | "io" | "mark";
  text: string;
  site: Frame[]; // Innermost first.
}

// The places are a file and a line each, innermost first.
export type Instruction = [address: string, text: string, loopDepth: number, ...places: number[]];

// A function's machine code.
export interface Body {
  name: string;
  first: number; // The number of its first instruction.
  instructions: Instruction[];
}

export interface PathRow {
  text: string;
  kind: "running" | "ready" | "outside" | "unknown";
  function: string;
  file: string;
  line: number;
  time: number;
  processorTime: number;
}

// src/analysis/explain/model.h and codes.h say what these are.
export interface ReplayTables {
  functions: { name: string; label: string; pattern: string }[];
  codes: [caller: number, routine: number, named: number][];
  lanes: { thread: number | null; title: string }[];
  counters: number;
  locks: number;
  processors: number;
  supply: number;
  usualWaking: number;
  hasTwoReadings: boolean;
  hasUnknownWaits: boolean;
  wasDisplaced: boolean;
  lengths: [usual: number, strict: number, alone: number];
  misfit: number;
}

export interface Explanation {
  length: number;
  rows: PathRow[];
  stretches: [row: number, thread: number | null][];
  replay: ReplayTables | null; // Null if it is too large for a page.
}

export interface Tables {
  recordings: string[]; // As they were named to `fulcrum view`.
  filter: string[]; // The options that it was given, each followed by its value.
  sections: Section[];
  limits: string[];
  labels: Label[];
  annotations: string[][];
  counters: Counter[];
  functions: [
    name: string,
    label: string,
    module: string,
    file: number,
    line: number,
    isPartial: boolean,
    isMpi: boolean,
  ][];
  files: SourceFile[];
  threads: Thread[];
  code: Body[];
  explanation: Explanation | null;
}
