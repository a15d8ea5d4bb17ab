// The range, threads and kind of time by which the views are filtered.
import type { Recording, TimeKind } from "../data/recording";
import { get, getNumbers, getSpan, numbersText, set, type Span } from "./state";

export function isFiltered(): boolean {
  return getSpan("range") !== undefined || get("threads") !== "";
}

export function selectedThreads(recording: Recording): number[] {
  const { threads } = recording.tables;
  return get("threads") === ""
    ? recording.listedThreads()
    : [...new Set(getNumbers("threads"))].filter((index) => index in threads);
}

export function selectedRange(): Span {
  return getSpan("range") ?? [-Infinity, Infinity];
}

export function threadsText(recording: Recording, threads: number[]): string {
  return threads.length === recording.listedThreads().length ? "" : numbersText(threads) || "none";
}

export function selectThreads(recording: Recording, threads: number[]): void {
  set({ threads: threadsText(recording, threads) });
}

export function toggleThreads(recording: Recording, some: number[]): void {
  const chosen = new Set(selectedThreads(recording));
  const hadAll = some.every((thread) => chosen.has(thread));
  for (const thread of some) {
    if (hadAll) chosen.delete(thread);
    else chosen.add(thread);
  }
  selectThreads(recording, [...chosen]);
}

export function selectedTime(recording: Recording): TimeKind {
  return recording.kinds.find((kind) => kind === get("time")) ?? recording.kinds[0] ?? "processor";
}

export const timeTitles: Record<TimeKind, string> = {
  processor: "Processor time",
  waiting: "Waiting time",
  traced: "Traced time",
  device: "Time on devices",
  regions: "Time in regions",
};
