// Traced calls, regions and kernels within the selection.
import type { Recording, TimeKind } from "../../data/recording";
import { howMany } from "../../items/bars";
import { frameOf } from "../../items/item";
import { goingTo, itemOf } from "../../items/items";
import { barId } from "../../items/moments";
import { entry, firstAbove } from "../../model/lists";
import { selectedRange, selectedThreads } from "../../model/selection";
import { totalsOf } from "../../model/totals";
import { link, type Child } from "../../ui/dom";
import { count, duration, moment } from "../../ui/format";
import type { FunctionRow } from "../parts";
import { figure, section, where } from "./columns";

interface Lengths {
  all: number[];
  sorted?: Float64Array;
  longest: { length: number; thread: number; depth: number; index: number };
}

// By function, of those that begin in the range and were not merged.
function lengthsOf(recording: Recording, kind: TimeKind): Map<number, Lengths> {
  const [start, end] = selectedRange();
  const found = new Map<number, Lengths>();
  for (const thread of selectedThreads(recording).filter((one) => recording.isQueue(one) === (kind === "device")))
    recording.bars(thread, kind === "regions" ? "regions" : "calls").forEach((bars, depth) => {
      for (let index = firstAbove(bars.from, start - 1); bars.from[index] < end; index++) {
        if (howMany(bars, index) > 1) continue;
        const length = bars.to[index] - bars.from[index];
        const own = entry(found, bars.label[index], () => ({ all: [], longest: { length, thread, depth, index } }));
        own.all.push(length);
        if (length > own.longest.length) own.longest = { length, thread, depth, index };
      }
    });
  return found;
}

export function callSection(recording: Recording, kind: TimeKind, title: string): Child {
  if (!recording.kinds.includes(kind)) return false;
  const lengths = lengthsOf(recording, kind);
  // Where some calls were merged, the others would give a wrong picture.
  const percentile =
    (share: number) =>
    ([id, { calls }]: FunctionRow): number => {
      const own = lengths.get(id);
      if (own === undefined || own.all.length < calls - 0.5) return NaN;
      return (own.sorted ??= Float64Array.from(own.all).sort())[Math.ceil(share * own.all.length) - 1];
    };
  const longestLink = ([id]: FunctionRow): Child => {
    const own = lengths.get(id)?.longest;
    const item =
      own && itemOf(recording, barId(own.thread, kind === "regions" ? "regions" : "calls", own.depth, own.index));
    return own && item && link(goingTo(recording, item), `${duration(own.length)} at ${moment(item.span[0], 1e6)}`);
  };
  return section<FunctionRow>(
    title,
    [
      figure("Self", ([, { self }]) => self, duration),
      figure("Total", ([, { total }]) => total, duration),
      figure("Calls", ([, { calls }]) => calls, count),
      figure("Median", percentile(0.5), duration),
      figure("99th", percentile(0.99), duration),
      { title: "Longest", isNumber: true, key: () => 0, cell: longestLink },
      where("Name", ([id]) => frameOf(recording, id)),
    ],
    [...totalsOf(recording, kind).functions()],
  );
}
