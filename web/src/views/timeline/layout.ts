// Which tracks there are, in order: for each process its counters, then its threads, and last the metrics.
import type { Recording } from "../../data/recording";
import { getNumbers } from "../../model/state";
import { barTrack } from "./bar_track";
import { counterTrack } from "./counter_track";
import { ThreadSamples } from "./sample_tracks";
import type { Track } from "./track";

const rowsInSight = 24;
const threadHeight = 26;

function heading(title: string, threads: number[]): Track {
  return { title, height: 22, threads, role: "process", draw: () => undefined, hit: () => undefined };
}

export class Layout {
  private readonly samples: ThreadSamples[];
  private known?: { toggled: string; tracks: Track[] };

  constructor(private readonly recording: Recording) {
    this.samples = recording.tables.threads.map((_, thread) => new ThreadSamples(recording, thread));
  }

  // The state lists the threads that the reader has changed.
  tracks(): Track[] {
    const toggled = getNumbers("folded");
    if (this.known?.toggled === String(toggled)) return this.known.tracks;
    const { threads, counters } = this.recording.tables;
    const processes = new Map<number, number[]>();
    const everyone = this.recording.listedThreads();
    for (const index of everyone) {
      const { pid } = threads[index];
      if (!processes.has(pid)) processes.set(pid, []);
      processes.get(pid)?.push(index);
    }
    const tracks = [...processes]
      .sort((a, b) => a[0] - b[0])
      .flatMap(([pid, own]): Track[] => [
        heading(`${threads[own[own.length - 1]].process} ${pid}`, own),
        ...counters
          .filter((counter) => counter.pid === pid)
          .map((counter) => counterTrack(counter, own, this.endOf(own))),
        ...own
          .sort((a, b) => threads[a].tid - threads[b].tid)
          .flatMap((thread) => this.threadTracks(thread, (everyone.length === 1) !== toggled.includes(thread))),
      ]);
    const metrics = counters.filter((counter) => counter.pid === 0);
    if (metrics.length > 0)
      tracks.push(
        heading("metrics", everyone),
        ...metrics.map((counter) => counterTrack(counter, everyone, this.recording.end)),
      );
    this.known = { toggled: String(toggled), tracks };
    return tracks;
  }

  private endOf(threads: number[]): number {
    const lanes = threads.flatMap((thread) =>
      this.recording.kinds.map((kind) => this.recording.cells(thread, kind)?.to.at(-1) ?? 0),
    );
    return lanes.reduce((a, b) => Math.max(a, b));
  }

  private threadTracks(thread: number, isOpen: boolean): Track[] {
    const { name, tid } = this.recording.tables.threads[thread];
    const samples = this.samples[thread];
    const head: Track = {
      title: `${isOpen ? "▾" : "▸"} ${name} ${tid}`,
      height: threadHeight,
      threads: [thread],
      role: "thread",
      draw: (pen, window, y) => samples.drawActivity(pen, window, y, threadHeight - 1),
      hit: (window, x) => samples.activityAt(window, x),
    };
    const rows = isOpen ? Infinity : Math.max(2, Math.floor(rowsInSight / this.samples.length));
    const bars = (["marks", "regions", "waits", "holds", "calls"] as const).flatMap((kind) =>
      this.recording
        .bars(thread, kind)
        .slice(0, rows)
        .map((_, depth) => barTrack(this.recording, thread, kind, depth)),
    );
    return [head, ...bars, ...(isOpen || bars.length === 0 || rows > 4 ? samples.stackTracks(rows) : [])];
  }
}
