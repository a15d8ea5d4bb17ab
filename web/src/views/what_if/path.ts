// The critical path of a replay, thread by thread, against the length of the run as it is.
import type { Model } from "../../data/model";
import type { Recording } from "../../data/recording";
import { sliceCount, type Prediction } from "../../replay/predict";
import { drawBox, drawLabel, prepare, rowHeight } from "../../ui/canvas";
import { duration } from "../../ui/format";
import { colourOfName, styleColour } from "../../ui/theme";

const gutter = 150;
const mostLanes = 12;
const laneHeight = rowHeight + 8;

export function drawPath(
  canvas: HTMLCanvasElement,
  recording: Recording,
  model: Model,
  { slices, length }: Prediction,
): void {
  const counts = new Map<number, number>();
  for (const { lane } of slices) if (lane >= 0) counts.set(lane, (counts.get(lane) ?? 0) + 1);
  const lanes = [...counts]
    .sort((a, b) => b[1] - a[1])
    .slice(0, mostLanes)
    .map(([lane]) => lane)
    .sort((a, b) => a - b);
  const titles = lanes.map((lane) => {
    const { thread, title } = model.lanes[lane];
    return thread === null ? title : recording.threadTitle(thread);
  });
  if (counts.size > mostLanes) titles.push(`${counts.size - mostLanes} others`);
  const width = canvas.clientWidth;
  const height = (titles.length + 1) * laneHeight;
  const pen = prepare(canvas, width, height);
  const scale = (width - gutter - 1) / Math.max(length, model.lengths[0]);
  const x = (slice: number): number => gutter + (slice / sliceCount) * length * scale;
  const y = (lane: number): number => ((lanes.includes(lane) ? lanes.indexOf(lane) : lanes.length) + 1) * laneHeight;

  const [now, then] = [gutter + model.lengths[0] * scale, x(sliceCount)];
  pen.fillStyle = styleColour(then <= now ? "saved" : "warning");
  pen.fillRect(then, 0, now - then, height);
  const change = Math.abs(1 - length / model.lengths[0]) * (recording.tables.explanation?.length ?? 0);
  drawLabel(pen, `${duration(change)} ${then <= now ? "saved" : "more"}`, Math.min(now, then), 2, Math.abs(now - then));
  titles.forEach((title, row) => drawLabel(pen, title, 0, (row + 1) * laneHeight, gutter, "faint"));

  pen.beginPath();
  for (let first = 0, next = 1; next <= sliceCount; next++) {
    const { lane, named } = slices[first];
    if (slices[next]?.lane === lane && slices[next].named === named) continue;
    const { name, label } = model.functions[named];
    if (lane >= 0) {
      drawBox(pen, x(first), y(lane), x(next) - x(first), colourOfName(name, !name.startsWith("[")), label);
      pen.lineTo(x(first), y(lane) + rowHeight);
      pen.lineTo(x(next), y(lane) + rowHeight);
    }
    first = next;
  }
  pen.strokeStyle = styleColour("path");
  pen.stroke();
}
