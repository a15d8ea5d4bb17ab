// One horizontal band of the timeline.
import type { Span } from "../../model/state";

// The stretch of time that is shown, and where.
export class Window {
  private readonly scale: number;

  constructor(
    readonly from: number,
    readonly to: number,
    readonly left: number,
    readonly right: number,
  ) {
    this.scale = (right - left) / (to - from);
  }

  x(time: number): number {
    return this.left + (time - this.from) * this.scale;
  }

  time(x: number): number {
    return this.from + (x - this.left) / this.scale;
  }
}

export interface Hit {
  lines: string[];
  span: Span;
  file?: string;
  line?: number;
}

export interface Track {
  title: string;
  height: number;
  threads: number[];
  role?: "process" | "thread" | "waits";
  draw(pen: CanvasRenderingContext2D, window: Window, y: number): void;
  hit(window: Window, x: number): Hit | undefined;
  // The first match of the search that begins after `time`.
  find?(time: number): Hit | undefined;
}

// The first index at which `sorted` is above `value`.
export function firstAbove(sorted: ArrayLike<number>, value: number, low = 0): number {
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}
