// Which tracks there are, in order: the critical path, each process's threads and counters, and last the metrics.
import type { Recording } from "../../data/recording";
import type { Item } from "../../items/item";
import { entry, memo } from "../../model/lists";
import { get, getNumbers, toggled, type Changes } from "../../model/state";
import { barTrack, pathTrack } from "./bar_track";
import { counterTrack } from "./counter_track";
import { ThreadSamples } from "./sample_tracks";
import type { Track } from "./track";

const rowsInSight = 24;
const threadHeight = 26;

function heading(title: string, threads: number[], role: Track["role"]): Track {
  return { key: title, title, height: 22, threads, role, draw: () => undefined, hit: () => undefined };
}

export interface Folding {
  isOpen: boolean;
  changes: Changes;
}

export class Layout {
  private readonly known = memo<Track[]>();
  private readonly ofThreads = new Map<string, Track[]>();

  constructor(private readonly recording: Recording) {}

  // What folds the thread if it is open, and else opens it. Folding lets go of an item that it would hide.
  folding(thread: number, selected?: Item): Folding {
    const [isOpen, isHeldOpen] = [this.isOpen(thread), this.openedFor(selected) === thread];
    const folded = isHeldOpen && !isOpen ? get("folded") : toggled("folded", thread);
    return { isOpen: isOpen || isHeldOpen, changes: { folded, ...(isHeldOpen && { item: "" }) } };
  }

  tracks(selected?: Item): Track[] {
    const opened = this.openedFor(selected);
    return this.known(`${get("folded")} ${get("metrics")} ${opened}`, () => this.layOut(opened));
  }

  // The state lists the threads that the reader has changed.
  private isOpen(thread: number, changed = getNumbers("folded")): boolean {
    return (this.recording.listedThreads().length === 1) !== changed.includes(thread);
  }

  // The thread that must be open to show the item, if any.
  private openedFor(item?: Item): number | undefined {
    if (item?.thread === undefined || item.track === "path") return undefined;
    return this.threadTracks(item.thread, false).some(({ key }) => key === item.track) ? undefined : item.thread;
  }

  private layOut(opened?: number): Track[] {
    const { recording } = this;
    const { threads, counters } = recording.tables;
    const changed = getNumbers("folded");
    const everyone = recording.listedThreads();
    const processes = new Map<number, number[]>();
    for (const index of everyone) entry(processes, threads[index].pid, () => []).push(index);
    const countersOf = (pid: number, own: number[], end: () => number): Track[] =>
      counters.flatMap((counter, index) => (counter.pid === pid ? [counterTrack(recording, index, own, end())] : []));
    const rankOf = (own: number[]): number => threads[own[own.length - 1]].rank ?? Number.MAX_SAFE_INTEGER;
    const ofProcesses = [...processes]
      .sort((a, b) => rankOf(a[1]) - rankOf(b[1]) || a[0] - b[0])
      .flatMap(([pid, own]): Track[] => [
        heading(`${threads[own[own.length - 1]].process} ${pid}`, own, "process"),
        ...own
          .sort((a, b) => threads[a].tid - threads[b].tid)
          .flatMap((thread) => this.threadTracks(thread, thread === opened || this.isOpen(thread, changed))),
        ...countersOf(pid, own, () => this.endOf(own)),
      ]);
    const metrics = countersOf(0, everyone, () => recording.end);
    const showsMetrics = get("metrics") !== "";
    return [
      ...(recording.path ? [pathTrack(recording, recording.path)] : []),
      ...ofProcesses,
      ...(metrics.length > 0
        ? [heading(`${showsMetrics ? "▾" : "▸"} metrics (${metrics.length})`, everyone, "metrics")]
        : []),
      ...(showsMetrics ? metrics : []),
    ];
  }

  private endOf(threads: number[]): number {
    const lanes = threads.flatMap((thread) =>
      this.recording.kinds.map((kind) => this.recording.cells(thread, kind)?.to.at(-1) ?? 0),
    );
    return lanes.reduce((a, b) => Math.max(a, b), 0);
  }

  private threadTracks(thread: number, isOpen: boolean): Track[] {
    return entry(this.ofThreads, `${thread} ${isOpen}`, () => {
      const { recording } = this;
      const { name, tid } = recording.tables.threads[thread];
      const samples = new ThreadSamples(recording, thread);
      const head: Track = {
        key: `thread ${thread}`,
        title: `${isOpen ? "▾" : "▸"} ${name}${recording.isQueue(thread) ? "" : ` ${tid}`}`,
        height: threadHeight,
        threads: [thread],
        role: "thread",
        draw: (pen, window, y) => samples.drawActivity(pen, window, y, threadHeight - 1),
        hit: (window, x) => samples.activityAt(window, x),
      };
      const rows = isOpen ? Infinity : Math.max(2, Math.floor(rowsInSight / recording.tables.threads.length));
      const bars = (["marks", "regions", "waits", "holds", "calls"] as const).flatMap((kind) =>
        recording
          .bars(thread, kind)
          .slice(0, rows)
          .map((_, depth) => barTrack(recording, thread, kind, depth)),
      );
      const hasCalls = recording.bars(thread, "calls").length > 0;
      return [head, ...bars, ...(isOpen || !hasCalls || rows > 4 ? samples.stackTracks(rows) : [])];
    });
  }
}
