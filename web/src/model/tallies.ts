// Sums of cells within the selected range.
import type { Cells, Recording, TallyKind } from "../data/recording";
import { entry } from "./lists";
import { selectedRange, selectedThreads } from "./selection";

export interface Amount {
  weight: number;
  count: number;
}

// Gives each cell's node with the parts of its weight and its count that lie in the range.
export function visitCells(
  cells: Cells | undefined,
  visit: (node: number, weight: number, count: number) => void,
  [start, end] = selectedRange(),
): void {
  if (cells === undefined) return;
  const { node, weight, calls } = cells;
  for (let i = 0; i < node.length && cells.from[i] < end; i++) {
    const from = cells.from[i];
    const to = cells.to[i];
    if (to < start) continue;
    const share = from >= start && to <= end ? 1 : (Math.min(to, end) - Math.max(from, start)) / (to - from);
    // A single call counts where it begins.
    visit(node[i], share * weight[i], calls[i] * (calls[i] === 1 ? Number(from >= start) : share));
  }
}

// By subject.
export function sumTally(
  recording: Recording,
  kind: TallyKind,
  threads = selectedThreads(recording),
): Map<number, Amount> {
  const sums = new Map<number, Amount>();
  for (const thread of threads)
    visitCells(recording.tally(thread, kind), (subject, weight, count) => {
      const sum = entry(sums, subject, () => ({ weight: 0, count: 0 }));
      sum.weight += weight;
      sum.count += count;
    });
  return sums;
}

// 1 for each node that is chosen, or that is called by one which is.
export function nodesUnder(parent: Uint32Array, isChosen: (node: number) => boolean): Uint8Array {
  const under = new Uint8Array(parent.length);
  for (let node = 1; node < parent.length; node++) under[node] = under[parent[node]] || Number(isChosen(node));
  return under;
}
