// A row of bars: one depth of a thread's calls, regions, waits, holds or marks, or the critical path.
import type { BarKind, Bars, Recording } from "../../data/recording";
import { howMany } from "../../items/bars";
import { idOf } from "../../items/item";
import { barId } from "../../items/moments";
import { firstAbove } from "../../model/lists";
import { drawBox, drawLabel, rowHeight } from "../../ui/canvas";
import { count } from "../../ui/format";
import { looksOf, pathLooks, type Look } from "./looks";
import type { Track, Window } from "./track";

const narrowest = 2;

// Holds and waits that are too brief to tell apart are drawn as high as the share of the time that they take.
function drawShares(
  pen: CanvasRenderingContext2D,
  window: Window,
  y: number,
  bars: Bars,
  sums: Float64Array,
  colourOf: (index: number) => string,
): void {
  const until = (time: number): number => {
    const last = firstAbove(bars.from, time) - 1;
    if (last < 0) return 0;
    const length = bars.to[last] - bars.from[last];
    return sums[last] - (time < bars.to[last] ? ((length - bars.gaps[last]) * (bars.to[last] - time)) / length : 0);
  };
  for (let x = window.left; x < window.right; x += narrowest) {
    const [start, end] = [window.time(x), window.time(x + narrowest)];
    const first = firstAbove(bars.to, start - 1);
    if (!(bars.from[first] < end)) continue;
    const height = Math.max(2, ((rowHeight - 1) * (until(end) - until(start))) / (end - start));
    pen.fillStyle = colourOf(first);
    pen.fillRect(x, y + rowHeight - 1 - height, narrowest, height);
  }
}

function rowOf(
  bars: Bars,
  kind: BarKind | "path",
  looks: () => (label: number) => Look,
  idAt: (index: number) => string,
): Pick<Track, "height" | "draw" | "hit"> {
  const { from, to, label } = bars;
  const showsShares = kind === "waits" || kind === "holds";
  let sum = 0;
  const sums = showsShares ? from.map((start, i) => (sum += to[i] - start - bars.gaps[i])) : undefined;
  return {
    height: rowHeight,

    // Bars that share a pixel are skipped, so the cost depends on the width and not on how many there are.
    draw(pen, window, y) {
      const look = looks();
      if (sums !== undefined) drawShares(pen, window, y, bars, sums, (i) => look(label[i]).colour);
      for (let i = firstAbove(to, window.from - 1); i < from.length && from[i] <= window.to;) {
        const { colour, text } = look(label[i]);
        const left = Math.max(window.x(from[i]), window.left);
        let right = Math.min(window.x(to[i]), window.right);
        if (showsShares && (right - left < narrowest || bars.gaps[i] > 0)) {
          i = firstAbove(to, window.time(left + narrowest), i + 1);
          continue;
        }
        if (right - left >= narrowest) {
          drawBox(
            pen,
            left,
            y,
            right - left,
            colour,
            bars.count[i] < 4 ? text : `${count(howMany(bars, i))} × ${text}`,
          );
          i++;
          continue;
        }
        const isLikeNext = (): boolean =>
          i < from.length &&
          window.x(to[i]) <= right + 2 * narrowest &&
          right < window.right &&
          look(label[i]).colour === colour;
        right = left;
        do i = firstAbove(to, window.time((right += narrowest)), i + 1);
        while (isLikeNext());
        pen.fillStyle = colour;
        pen.fillRect(left, y, right - left, rowHeight - 1);
        if (kind === "marks")
          drawLabel(
            pen,
            text,
            right,
            y,
            Math.min(i < from.length ? window.x(from[i]) : Infinity, window.right) - right,
          );
      }
    },

    hit(window, x) {
      const under = firstAbove(to, window.time(x));
      const index = from[under] <= window.time(x) ? under : firstAbove(to, window.time(x - 3));
      return from[index] <= window.time(x + 3) ? idAt(index) : undefined;
    },
  };
}

export function barTrack(recording: Recording, thread: number, kind: BarKind, depth: number): Track {
  return {
    key: `${kind} ${thread} ${depth}`,
    title: depth === 0 ? kind : "",
    threads: [thread],
    role: kind === "waits" && depth === 0 ? "waits" : undefined,
    ...rowOf(
      recording.bars(thread, kind)[depth],
      kind,
      () => looksOf(recording, kind),
      (index) => barId(thread, kind, depth, index),
    ),
  };
}

export function pathTrack(recording: Recording, path: Bars): Track {
  return {
    key: "path",
    title: "critical path",
    threads: recording.listedThreads(),
    ...rowOf(
      path,
      "path",
      () => pathLooks(recording),
      (index) => idOf("path", index),
    ),
  };
}
