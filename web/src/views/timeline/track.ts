// One horizontal band of the timeline.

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

export interface Track {
  key: string; // By which an item names it.
  title: string;
  height: number;
  threads: number[];
  role?: "process" | "thread" | "waits" | "metrics";
  draw(pen: CanvasRenderingContext2D, window: Window, y: number): void;
  // The id of the item there.
  hit(window: Window, x: number): string | undefined;
}

export type Placed = [track: Track, y: number];
