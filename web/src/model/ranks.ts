// A job's ranks, within the selection.
import type { Cells, Recording } from "../data/recording";
import { entry, largest } from "./lists";
import { selectedThreads } from "./selection";
import type { Span } from "./state";
import { nodesUnder, sumTally, visitCells, type Amount } from "./tallies";

export interface Rank {
  number: number;
  threads: number[];
}

export interface Traffic extends Amount {
  from: number;
  to: number;
}

export function ranksOf(recording: Recording, threads = selectedThreads(recording)): Rank[] {
  const byRank = new Map<number, number[]>();
  for (const thread of threads) {
    const { rank } = recording.tables.threads[thread];
    if (rank !== null && !recording.isQueue(thread)) entry(byRank, rank, () => []).push(thread);
  }
  return [...byRank].sort((a, b) => a[0] - b[0]).map(([number, own]) => ({ number, threads: own }));
}

let inMpi: Uint8Array | undefined;

export function nodesInMpi({ nodes, functions }: Recording): Uint8Array {
  return (inMpi ??= nodesUnder(nodes.parent, (node) => functions[nodes.routine[node]].isMpi));
}

// The thread that is busiest in MPI stands for its rank. The library's own threads mostly sleep.
export function leaderOf(recording: Recording, { threads }: Rank): number {
  if (threads.length === 1) return threads[0];
  const under = nodesInMpi(recording);
  const timeInMpi = (thread: number): number => {
    let sum = 0;
    visitCells(lanesOf(recording, thread)[0], (node, time) => (sum += under[node] * time), [-Infinity, Infinity]);
    return sum;
  };
  return largest(threads, timeInMpi) ?? threads[0];
}

// Time in no traced call has no cells, so what is outside MPI is measured against this.
export function lifeOf(recording: Recording, thread: number): Span {
  const lanes = lanesOf(recording, thread).filter((cells) => cells !== undefined);
  return [Math.min(...lanes.map(({ from }) => from[0])), Math.max(...lanes.map(({ to }) => to[to.length - 1]))];
}

export function overlapOf([from, to]: Span, [start, end]: Span): number {
  return Math.max(0, Math.min(to, end) - Math.max(from, start));
}

// No time is in two of them.
export function lanesOf(recording: Recording, thread: number): (Cells | undefined)[] {
  const traced = recording.cells(thread, "traced");
  return traced ? [traced] : [recording.cells(thread, "processor"), recording.cells(thread, "waiting")];
}

// What the selected threads sent. The weights are bytes.
export function trafficOf(recording: Recording): Traffic[] {
  return ranksOf(recording).flatMap(({ number: from, threads }) => {
    const byRank = new Map<number, Traffic>();
    for (const [thread, { weight, count }] of sumTally(recording, "sent", threads)) {
      const to = recording.tables.threads[thread].rank ?? 0;
      const sum = entry(byRank, to, () => ({ from, to, weight: 0, count: 0 }));
      sum.weight += weight;
      sum.count += count;
    }
    return [...byRank.values()];
  });
}
