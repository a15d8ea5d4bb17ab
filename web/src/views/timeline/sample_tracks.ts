// A thread's samples: how busy it was, and its stacks in the order in which they were seen.
import type { Cells, Recording } from "../../data/recording";
import { drawBox, rowHeight } from "../../ui/canvas";
import { duration, moment } from "../../ui/format";
import { styleColour } from "../../ui/theme";
import { homeOf } from "../parts";
import { looksOf } from "./looks";
import { firstAbove, type Hit, type Track, type Window } from "./track";

const column = 2;
const deepest = 48;

interface Seen {
  cells: Cells;
  index: number;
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
    this.lanes = [this.running, recording.cells(thread, "waiting")].filter((cells) => cells !== undefined);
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

  activityAt(window: Window, x: number): Hit | undefined {
    const hit = this.hit(window, x, Infinity);
    return hit && { ...hit, lines: [...hit.lines, `${Math.round(100 * this.busyShare(window, x))}% busy`] };
  }

  // With a limit, stacks have only the user's own frames and the innermost.
  stackTracks(most: number): Track[] {
    [this.isBrief, this.columns] = [most !== Infinity, undefined];
    // A few deep stacks must not push the next thread out of sight. They end in their innermost frame.
    const counts = new Uint32Array(deepest + 1);
    for (const { node } of this.lanes)
      for (let i = 0; i < node.length; i += Math.ceil(node.length / 500))
        counts[Math.min(this.stackOf(node[i]).length, deepest, most)]++;
    let spare = counts.reduce((a, b) => a + b) / 20;
    for (this.rows = deepest; this.rows > 0 && (spare -= counts[this.rows]) >= 0;) this.rows--;
    return Array.from({ length: this.rows }, (_, depth) => ({
      title: depth === 0 ? "samples" : "",
      height: rowHeight,
      threads: [this.thread],
      draw: (pen, window, y) => this.drawStacks(pen, window, y, depth),
      hit: (window, x) => this.hit(window, x, depth),
      find: depth === 0 ? (time) => this.find(time) : undefined,
    }));
  }

  // At any depth, also one that is folded away.
  private find(time: number): Hit | undefined {
    const { parent, routine } = this.recording.nodes;
    const look = looksOf(this.recording, "calls");
    const hits = this.lanes.flatMap((cells) => {
      for (let index = firstAbove(cells.from, time); index < cells.from.length; index++)
        for (let node = cells.node[index]; node !== 0; node = parent[node])
          if (look(routine[node]).matches)
            return [this.describe({ cells, index, isRunning: cells === this.running, stack: [] }, node)];
      return [];
    });
    return hits.sort((a, b) => a.span[0] - b.span[0])[0];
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
    // Many short waits are one cell, thinner than its length. It is drawn only where no sample of running is.
    for (const cells of this.lanes) {
      // Merged cells overlap, and the heaviest of the nearest few stands for them.
      const last = firstAbove(cells.from, time) - 1;
      let index = -1;
      for (let i = last; i >= 0 && i > last - 8; i--)
        if (cells.to[i] > time && (index < 0 || cells.weight[i] > cells.weight[index])) index = i;
      if (index < 0) continue;
      if (before?.cells === cells && before.index === index) return before;
      return { cells, index, isRunning: cells === this.running, stack: this.stackOf(cells.node[index]) };
    }
    return undefined;
  }

  private stackOf(innermost: number): number[] {
    const { nodes, functions } = this.recording;
    const stack = [innermost];
    for (let node = nodes.parent[innermost]; node !== 0; node = nodes.parent[node])
      if (!this.isBrief || functions[nodes.routine[node]].isOwn) stack.push(node);
    return stack.reverse();
  }

  private nodeAt(seen: Seen | undefined, depth: number): number | undefined {
    const isInnermost =
      seen !== undefined && (depth === Infinity || (depth === this.rows - 1 && depth < seen.stack.length));
    return isInnermost ? seen.stack.at(-1) : seen?.stack[depth];
  }

  private drawStacks(pen: CanvasRenderingContext2D, window: Window, y: number, depth: number): void {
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
    const { seen } = this.columns;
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

  private hit(window: Window, x: number, depth: number): Hit | undefined {
    const seen = this.seenAt(window.time(x));
    const node = this.nodeAt(seen, depth);
    return seen === undefined || node === undefined ? undefined : this.describe(seen, node);
  }

  private describe(seen: Seen, node: number): Hit {
    const { recording } = this;
    const [routine, place] = [recording.nodes.routine[node], recording.nodes.place[node]];
    const [from, to] = [seen.cells.from[seen.index], seen.cells.to[seen.index]];
    const when = `${seen.isRunning ? "running" : "waiting"} for ${duration(seen.cells.weight[seen.index])} from ${moment(from, (to - from) / 10)}`;
    return {
      lines: [recording.functions[routine].label, when, homeOf(recording, routine)],
      span: [from, to],
      file: recording.tables.files[recording.places.file[place]].path,
      line: recording.places.line[place],
    };
  }
}
