// What src/present/web/coverage_page.cpp writes.

export type Share = [covered: number, total: number];
export type Shares = Record<"lines" | "functions" | "branches" | "blocks", Share>;
export type Branch = [line: number, taken: number, notTaken: number];

export interface CoveredFile {
  path: string;
  shares: Shares;
  text: string[];
  lines: [line: number, count: number][];
  branches: Branch[];
  excluded: number[];
  // In a comparison, the lines that are newly covered or newly missed.
  changed: number[];
}

export interface CoveredFunction {
  name: string;
  label: string;
  module: string;
  file: string;
  line: number;
  calls: number;
  shares: Shares;
}

export interface Coverage {
  counts: boolean;
  root: string;
  files: CoveredFile[];
  functions: CoveredFunction[];
}

// It is 100% only if nothing is missed.
export function percentOf([covered, total]: Share): string {
  return total === 0 ? "" : `${(Math.floor((1000 * covered) / total) / 10).toFixed(1)}%`;
}

// The first line that is worth a look.
export function firstOfNote(file: CoveredFile): number {
  return file.changed[0] ?? file.lines.find(([, count]) => count === 0)?.[0] ?? 1;
}
