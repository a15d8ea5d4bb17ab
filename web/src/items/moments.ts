// What a thread was doing at a moment.
import { barKinds, type BarKind, type Bars, type Recording } from "../data/recording";
import type { Frame } from "../data/tables";
import { firstAbove } from "../model/lists";
import { boxAround, cellAt, framesOf, innermostOwn } from "./boxes";
import { frameOf, idOf } from "./item";

export function barId(thread: number, kind: BarKind, depth: number, index: number): string {
  return idOf("bar", thread, barKinds.indexOf(kind), depth, index);
}

// -1 if there is none.
export function barAt({ from, to }: Bars, time: number): number {
  const index = firstAbove(from, time) - 1;
  return index >= 0 && to[index] >= time ? index : -1;
}

// The index of the bar at each depth, outermost first.
function nestAt(rows: Bars[], time: number): number[] {
  const nest = rows.map((bars) => barAt(bars, time));
  return nest.includes(-1) ? nest.slice(0, nest.indexOf(-1)) : nest;
}

export function framesAt(recording: Recording, rows: Bars[], time: number): Frame[] {
  return nestAt(rows, time)
    .map((index, depth) => frameOf(recording, rows[depth].label[index]))
    .reverse();
}

// A site has the lines of the innermost frames. The calls or the samples of that moment give the rest.
export function stackAt(recording: Recording, thread: number, time: number, site: Frame[] = []): Frame[] {
  const calls = framesAt(recording, recording.bars(thread, "calls"), time);
  const seen = cellAt(recording, thread, time);
  const whole = calls.length > 0 || seen === undefined ? calls : framesOf(recording, seen.cells.node[seen.index]);
  if (site.length === 0) return whole;
  const joint = whole.findIndex(([label]) => label === site[site.length - 1][0]);
  if (joint >= 0) return [...site, ...whole.slice(joint + 1)];
  // The site's function was inlined, so only the user's own calls are sure to be above it. A sample may be of other code.
  const own = calls.findIndex((frame) => isOwn(recording, frame));
  return own < 0 ? site : [...site, ...calls.slice(own)];
}

export function isOwn({ tables }: Recording, [, file]: Frame): boolean {
  return file !== "" && tables.files.some(({ path, own }) => own && path === file);
}

export function holdEndingAt(
  recording: Recording,
  thread: number,
  time: number,
): { id: string; site: Frame[] } | undefined {
  for (const [depth, bars] of recording.bars(thread, "holds").entries()) {
    const index = barAt(bars, time - 1);
    if (bars.to[index] === time)
      return { id: barId(thread, "holds", depth, index), site: recording.tables.labels[bars.label[index]].site };
  }
  return undefined;
}

// The id of a hold that ends then, or else of the innermost call, or else of the last sampled box.
export function itemAt(recording: Recording, thread: number, time: number): string | undefined {
  const hold = holdEndingAt(recording, thread, time);
  if (hold !== undefined) return hold.id;
  const nest = nestAt(recording.bars(thread, "calls"), time);
  if (nest.length > 0) return barId(thread, "calls", nest.length - 1, nest[nest.length - 1]);
  const seen = cellAt(recording, thread, time, true);
  return seen && boxAround(recording, thread, innermostOwn(recording, seen.cells.node[seen.index]), -1, seen, seen);
}
