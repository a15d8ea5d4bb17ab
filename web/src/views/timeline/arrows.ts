// From the thread that let go, sent or launched, to the end of the wait.
import type { Recording } from "../../data/recording";
import { firstAbove, largest } from "../../model/lists";
import { rowHeight } from "../../ui/canvas";
import { styleColour } from "../../ui/theme";
import type { Placed, Window } from "./track";

// More would hide all else. Then the longest wait in each stretch of a row stands for the others.
const mostAtOnce = 150;
const stretch = 28;
const reach = 4;

type Line = [x0: number, y0: number, x1: number, y1: number];

export class Arrows {
  inSight = 0;
  private lines = new Map<number, Line>();
  private readonly latestArrival: Float64Array;

  constructor(private readonly recording: Recording) {
    let latest = 0;
    this.latestArrival = recording.edges.arrived.map((time) => (latest = Math.max(latest, time)));
  }

  get drawn(): number {
    return this.lines.size;
  }

  layOut(window: Window, tracks: Placed[], height: number, selected?: number): void {
    const { from, to, sent, arrived, waited } = this.recording.edges;
    // A thread that is not shown is above the top.
    const heights = new Float64Array(this.recording.tables.threads.length).fill(-rowHeight);
    for (const [{ role, threads }, y] of tracks)
      if (role === "thread" || role === "waits") heights[threads[0]] = y + rowHeight / 2;
    const shows = (thread: number): boolean => heights[thread] >= 0 && heights[thread] <= height;
    const all: number[] = [];
    for (let edge = firstAbove(this.latestArrival, window.from - 1); sent[edge] <= window.to; edge++)
      if (arrived[edge] >= window.from && (shows(from[edge]) || shows(to[edge]))) all.push(edge);
    this.inSight = all.length;

    const chosen = new Map<number, number>();
    for (const edge of all) {
      const column = Math.floor(Math.min(window.x(arrived[edge]), window.right) / stretch);
      const key = all.length <= mostAtOnce ? edge : (shows(to[edge]) ? to[edge] : from[edge]) * 1000 + column;
      const rival = chosen.get(key);
      if (rival === undefined || edge === selected || (rival !== selected && waited[edge] > waited[rival]))
        chosen.set(key, edge);
    }
    this.lines = new Map();
    for (const edge of chosen.values()) {
      const [x0, y0, x1, y1] = [window.x(sent[edge]), heights[from[edge]], window.x(arrived[edge]), heights[to[edge]]];
      const at = (x: number): number => y0 + ((y1 - y0) * (x - x0)) / (x1 - x0);
      const [left, right] = [Math.max(x0, window.left), Math.min(x1, window.right + 20)];
      this.lines.set(edge, [left, left === x0 ? y0 : at(left), right, right === x1 ? y1 : at(right)]);
    }
  }

  paint(pen: CanvasRenderingContext2D, selected?: number): void {
    const stroke = (lines: Iterable<Line>, colour: string, width: number): void => {
      pen.beginPath();
      for (const [x0, y0, x1, y1] of lines) {
        const angle = Math.atan2(y1 - y0, x1 - x0);
        pen.moveTo(x0, y0);
        pen.lineTo(x1, y1);
        for (const barb of [-0.45, 0.45]) {
          pen.moveTo(x1, y1);
          pen.lineTo(x1 - 8 * Math.cos(angle + barb), y1 - 8 * Math.sin(angle + barb));
        }
      }
      [pen.strokeStyle, pen.lineWidth] = [styleColour(colour), width];
      pen.stroke();
    };
    pen.globalAlpha = this.lines.size > mostAtOnce ? 0.5 : 1;
    stroke(this.lines.values(), "arrow", 1);
    pen.globalAlpha = 1;
    const own = this.lines.get(selected ?? -1);
    if (own !== undefined) stroke([own], "accent", 3);
  }

  // The nearest edge that is within reach.
  at(x: number, y: number): number | undefined {
    const distance = ([x0, y0, x1, y1]: Line): number => {
      const along = ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2 || 1);
      const share = Math.max(0, Math.min(1, along));
      return Math.hypot(x - x0 - share * (x1 - x0), y - y0 - share * (y1 - y0));
    };
    const nearest = largest(this.lines, ([, line]) => -distance(line));
    return nearest && distance(nearest[1]) <= reach ? nearest[0] : undefined;
  }
}
