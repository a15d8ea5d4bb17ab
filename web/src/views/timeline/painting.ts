// Draws the tracks that are in sight, with the ruler, the critical path, the arrows and the selection.
import { scaleLinear } from "d3-scale";
import type { Recording } from "../../data/recording";
import type { Item } from "../../items/item";
import { firstAbove } from "../../model/lists";
import { selectedThreads } from "../../model/selection";
import type { Span } from "../../model/state";
import { drawLabel, rowHeight } from "../../ui/canvas";
import { moment } from "../../ui/format";
import { styleColour } from "../../ui/theme";
import type { Arrows } from "./arrows";
import type { Placed, Window } from "./track";

export const rulerHeight = 22;

export interface Scene {
  recording: Recording;
  window: Window;
  height: number;
  tracks: Placed[];
  arrows: Arrows;
  range?: Span;
  selected?: Item;
}

export function edgeOf(item?: Item): number | undefined {
  return item?.id.startsWith("edge_") ? Number(item.id.slice("edge_".length)) : undefined;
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

// One line that runs along each thread for as long as that sets the pace.
function paintPath(pen: CanvasRenderingContext2D, { recording, window, tracks, height }: Scene): void {
  const { path, tables } = recording;
  if (path === undefined || tables.explanation === null) return;
  const heights = new Map<number | null, number>();
  for (const [track, y] of tracks) {
    if (track.role === "thread") heights.set(track.threads[0], y + track.height / 2);
    if (track.key === "path") heights.set(null, y + track.height);
  }
  pen.beginPath();
  for (let i = firstAbove(path.to, window.from); path.from[i] < window.to;) {
    const y = Math.max(-5, Math.min(heights.get(tables.explanation.stretches[path.label[i]][1]) ?? 0, height + 5));
    const right = Math.min(window.x(path.to[i]), window.right);
    pen.lineTo(Math.max(window.x(path.from[i]), window.left), y);
    pen.lineTo(right, y);
    i = firstAbove(path.to, window.time(right + 3), i + 1);
  }
  [pen.strokeStyle, pen.lineWidth] = [styleColour("path"), 2];
  pen.stroke();
}

function paintSelected(pen: CanvasRenderingContext2D, { window, tracks, selected }: Scene): void {
  const [track, y] = tracks.find(([{ key }]) => key === selected?.track) ?? [];
  if (selected === undefined || track === undefined || y === undefined || edgeOf(selected) !== undefined) return;
  const [left, right] = selected.span.map((time) => Math.min(Math.max(window.x(time), window.left), window.right + 5));
  [pen.strokeStyle, pen.lineWidth] = [styleColour("text"), 2];
  if (selected.span[1] >= window.from) pen.strokeRect(left, y, Math.max(right - left, 2), track.height - 1);
}

export function paint(pen: CanvasRenderingContext2D, scene: Scene): void {
  const { window, height, range } = scene;
  const chosen = new Set(selectedThreads(scene.recording));
  for (const [track, y] of scene.tracks) {
    if (y + track.height < rulerHeight || y > height) continue;
    const isHeading = track.role === "process" || track.role === "metrics";
    if (isHeading || track.role === "thread") {
      pen.fillStyle = styleColour(isHeading ? "shade" : "rule");
      pen.fillRect(0, y, window.right, isHeading ? track.height : 1);
    }
    pen.globalAlpha = track.threads.some((thread) => chosen.has(thread)) ? 1 : 0.3;
    const indent = isHeading || track.role === "thread" || track.key === "path" ? 2 : 22;
    drawLabel(
      pen,
      track.title,
      indent,
      y + (track.height - rowHeight) / 2,
      (isHeading ? window.right : window.left) - indent,
      indent === 2 ? "text" : "faint",
    );
    track.draw(pen, window, y);
    pen.globalAlpha = 1;
  }
  paintPath(pen, scene);
  scene.arrows.paint(pen, edgeOf(scene.selected));
  paintSelected(pen, scene);
  paintRuler(pen, scene);
  if (range === undefined) return;
  const [left, right] = range.map((time) => Math.min(Math.max(window.x(time), window.left), window.right));
  pen.fillStyle = styleColour("veil");
  pen.fillRect(window.left, rulerHeight, left - window.left, height);
  pen.fillRect(right, rulerHeight, window.right - right, height);
  pen.fillStyle = styleColour("accent");
  pen.fillRect(left, rulerHeight - 3, Math.max(right - left, 1), 3);
}
