// Draws the tracks that are in sight, with the ruler, the arrows and the selection.
import { scaleLinear } from "d3-scale";
import type { Recording } from "../../data/recording";
import { selectedThreads } from "../../model/selection";
import type { Span } from "../../model/state";
import { drawLabel, rowHeight } from "../../ui/canvas";
import { moment } from "../../ui/format";
import { styleColour } from "../../ui/theme";
import { firstAbove, type Track, type Window } from "./track";

export const rulerHeight = 22;

export interface Scene {
  recording: Recording;
  window: Window;
  height: number;
  tracks: [track: Track, y: number][];
  range?: Span;
}

function paintRuler(pen: CanvasRenderingContext2D, { window, height }: Scene): void {
  const ticks = scaleLinear()
    .domain([window.from, window.to])
    .ticks((window.right - window.left) / 150);
  pen.fillStyle = styleColour("panel");
  pen.fillRect(0, 0, window.right, rulerHeight);
  for (const tick of ticks) {
    pen.fillStyle = styleColour("grid");
    pen.fillRect(Math.round(window.x(tick)), 0, 1, height);
    drawLabel(pen, moment(tick, (ticks[1] ?? window.to) - ticks[0]), window.x(tick), 2, 140, "faint");
  }
}

// From the thread that let go or signalled, to the end of the wait. Too many would hide all else.
function paintWakes(pen: CanvasRenderingContext2D, { recording, window, tracks, height }: Scene): void {
  const { waker, woken, from, length } = recording.wakes;
  if (from.length === 0) return;
  const heights = new Map<number, number>();
  for (const [{ role, threads }, y] of tracks)
    if (role === "thread" || role === "waits") heights.set(threads[0], y + rowHeight / 2);
  const [first, last] = [firstAbove(from, window.from - 1), firstAbove(from, window.to)];
  const apart = last - first > 100 ? 28 : 0;
  pen.beginPath();
  for (
    let i = first;
    i < last;
    i = apart === 0 ? i + 1 : firstAbove(from, window.time(window.x(from[i]) + apart), i + 1)
  ) {
    const [x0, y0, x1, y1] = [
      window.x(from[i]),
      heights.get(waker[i]) ?? 0,
      Math.min(window.x(from[i] + length[i]), 1e5),
      heights.get(woken[i]) ?? 0,
    ];
    if (Math.min(y0, y1) < -height || Math.max(y0, y1) > 2 * height) continue;
    const angle = Math.atan2(y1 - y0, x1 - x0);
    pen.moveTo(x0, y0);
    pen.lineTo(x1, y1);
    for (const barb of [-0.45, 0.45]) {
      pen.moveTo(x1, y1);
      pen.lineTo(x1 - 8 * Math.cos(angle + barb), y1 - 8 * Math.sin(angle + barb));
    }
  }
  pen.strokeStyle = styleColour("arrow");
  pen.stroke();
}

export function paint(pen: CanvasRenderingContext2D, scene: Scene): void {
  const { window, height, range } = scene;
  const chosen = new Set(selectedThreads(scene.recording));
  for (const [track, y] of scene.tracks) {
    if (y + track.height < rulerHeight || y > height) continue;
    if (track.role === "process" || track.role === "thread") {
      pen.fillStyle = styleColour(track.role === "process" ? "shade" : "rule");
      pen.fillRect(0, y, window.right, track.role === "process" ? track.height : 1);
    }
    pen.globalAlpha = track.threads.some((thread) => chosen.has(thread)) ? 1 : 0.3;
    const indent = track.role === "process" || track.role === "thread" ? 2 : 22;
    drawLabel(
      pen,
      track.title,
      indent,
      y + (track.height - rowHeight) / 2,
      window.left - indent,
      indent === 2 ? "text" : "faint",
    );
    track.draw(pen, window, y);
    pen.globalAlpha = 1;
  }
  paintWakes(pen, scene);
  paintRuler(pen, scene);
  if (range === undefined) return;
  const [left, right] = range.map((time) => Math.min(Math.max(window.x(time), window.left), window.right));
  pen.fillStyle = styleColour("veil");
  pen.fillRect(window.left, rulerHeight, left - window.left, height);
  pen.fillRect(right, rulerHeight, window.right - right, height);
  pen.fillStyle = styleColour("accent");
  pen.fillRect(left, rulerHeight - 3, Math.max(right - left, 1), 3);
}
