// A thread's samples: how busy it was, and its stacks in the order in which they were seen.
import type { Cells, Recording } from "../../data/recording";
import { boxAround, innermostOwn, sampledLanes, seenIn, type Seen as SeenCell } from "../../items/boxes";
import { firstAbove } from "../../model/lists";
import { drawBox, rowHeight } from "../../ui/canvas";
import { styleColour } from "../../ui/theme";
import { looksOf } from "./looks";
import type { Track, Window } from "./track";

const column = 2;
const deepest = 48;

interface Seen extends SeenCell {
  isRunning: boolean;
  stack: number[]; // Of nodes, outermost first.
}

export class ThreadSamples {
  private readonly lanes: Cells[];
  private readonly running?: Cells;
  private rows = 0;
  private isBrief = false;
  private sums?: Float64Array;
  private columns?: { window: Window; seen: (Seen | undefined)[] };

  constructor(
    private readonly recording: Recording,
    private readonly thread: number,
  ) {
    this.running = recording.cells(thread, "processor");
    this.lanes = sampledLanes(recording, thread);
  }

  drawActivity(pen: CanvasRenderingContext2D, window: Window, y: number, height: number): void {
    if (this.running === undefined) return;
    pen.fillStyle = styleColour("busy");
    pen.beginPath();
    pen.moveTo(window.left, y + height);
    for (let x = window.left; x < window.right; x += column) {
      const top = y + height - (height - 3) * this.busyShare(window, x);
      pen.lineTo(x, top);
      pen.lineTo(x + column, top);
    }
    pen.lineTo(window.right, y + height);
    pen.fill();
  }

  // The box of the user's own function that was innermost.
  activityAt(window: Window, x: number): string | undefined {
    const seen = seenIn(this.lanes, window.time(x));
    return (
      seen &&
      boxAround(this.recording, this.thread, innermostOwn(this.recording, seen.cells.node[seen.index]), -1, seen, seen)
    );
  }

  // With a limit, stacks have only the user's own frames and the innermost.
  stackTracks(most: number): Track[] {
    [this.isBrief, this.columns] = [most !== Infinity, undefined];
    // A few deep stacks must not push the next thread out of sight. They end in their innermost frame.
    const counts = new Uint32Array(deepest + 1);
    const looks = Math.max(20, Math.min(500, 20_000 / this.recording.tables.threads.length));
    for (const { node } of this.lanes)
      for (let i = 0; i < node.length; i += Math.ceil(node.length / looks))
        counts[Math.min(this.stackOf(node[i]).length, deepest, most)]++;
    let spare = counts.reduce((a, b) => a + b) / 20;
    for (this.rows = deepest; this.rows > 0 && (spare -= counts[this.rows]) >= 0;) this.rows--;
    return Array.from({ length: this.rows }, (_, depth) => ({
      key: `samples ${this.thread} ${depth}`,
      title: depth === 0 ? "samples" : "",
      height: rowHeight,
      threads: [this.thread],
      draw: (pen, window, y) => this.drawStacks(pen, window, y, depth),
      hit: (window, x) => this.hit(window, x, depth),
    }));
  }

  private busyShare(window: Window, x: number): number {
    const { from, to, weight } = this.running ?? { from: [], to: [], weight: new Float64Array() };
    let sum = 0;
    const sums = (this.sums ??= weight.map((one) => (sum += one)));
    const until = (time: number): number => {
      const last = firstAbove(from, time) - 1;
      return last < 0
        ? 0
        : sums[last] - (time < to[last] ? (weight[last] * (to[last] - time)) / (to[last] - from[last]) : 0);
    };
    const [start, end] = [window.time(x), window.time(x + column)];
    return Math.max(0, Math.min(1, (until(end) - until(start)) / (end - start)));
  }

  private seenAt(time: number, before?: Seen): Seen | undefined {
    const seen = seenIn(this.lanes, time);
    if (seen === undefined || (before?.cells === seen.cells && before.index === seen.index)) return seen && before;
    return { ...seen, isRunning: seen.cells === this.running, stack: this.stackOf(seen.cells.node[seen.index]) };
  }

  private stackOf(innermost: number): number[] {
    const { nodes, functions } = this.recording;
    const stack = [innermost];
    for (let node = nodes.parent[innermost]; node !== 0; node = nodes.parent[node])
      if (!this.isBrief || functions[nodes.routine[node]].isOwn) stack.push(node);
    return stack.reverse();
  }

  private nodeAt(seen: Seen | undefined, depth: number): number | undefined {
    const isInnermost = seen !== undefined && depth === this.rows - 1 && depth < seen.stack.length;
    return isInnermost ? seen.stack.at(-1) : seen?.stack[depth];
  }

  private seenBy(window: Window): (Seen | undefined)[] {
    if (this.columns?.window !== window) {
      let last: Seen | undefined;
      const length = Math.ceil((window.right - window.left) / column);
      this.columns = {
        window,
        seen: Array.from(
          { length },
          (_, i) => (last = this.seenAt(window.time(window.left + (i + 0.5) * column), last)),
        ),
      };
    }
    return this.columns.seen;
  }

  private drawStacks(pen: CanvasRenderingContext2D, window: Window, y: number, depth: number): void {
    const seen = this.seenBy(window);
    const look = looksOf(this.recording, "calls");
    const routineAt = (i: number): number => this.recording.nodes.routine[this.nodeAt(seen[i], depth) ?? 0];
    // Only the innermost frame shows a wait, so that its callers stay in one piece.
    const waitsAt = (i: number): boolean =>
      seen[i]?.isRunning === false && this.nodeAt(seen[i], depth) === seen[i]?.stack.at(-1);
    for (let first = 0, i = 1; i <= seen.length; i++) {
      if (i < seen.length && routineAt(i) === routineAt(first) && waitsAt(i) === waitsAt(first)) continue;
      if (routineAt(first) !== 0) {
        const { colour, text } = look(routineAt(first));
        drawBox(
          pen,
          window.left + first * column,
          y,
          (i - first) * column,
          waitsAt(first) ? styleColour("idle") : colour,
          text,
        );
      }
      first = i;
    }
  }

  // The box as it is drawn, and what goes on of it beyond the window.
  private hit(window: Window, x: number, depth: number): string | undefined {
    const seen = this.seenBy(window);
    const routineAt = (i: number): number => this.recording.nodes.routine[this.nodeAt(seen[i], depth) ?? 0];
    const here = Math.floor((x - window.left) / column);
    const node = this.nodeAt(seen[here], depth);
    if (node === undefined || routineAt(here) === 0) return undefined;
    let [first, last] = [here, here];
    while (routineAt(first - 1) === routineAt(here)) first--;
    while (routineAt(last + 1) === routineAt(here)) last++;
    const middle = this.nodeAt(seen[(first + last) >> 1], depth) ?? node;
    return boxAround(this.recording, this.thread, middle, depth, seen[first] as Seen, seen[last] as Seen);
  }
}
