import type { Recording } from "../../data/recording";
import { idOf } from "../../items/item";
import { firstAbove } from "../../model/lists";
import { drawLabel } from "../../ui/canvas";
import { tint } from "../../ui/theme";
import type { Track } from "./track";

const height = 40;

export function counterTrack(recording: Recording, counter: number, threads: number[], processEnd: number): Track {
  const { name, points } = recording.tables.counters[counter];
  const times = points.map(([time]) => time);
  const until = Math.max(processEnd, times[times.length - 1]);
  const least = points.reduce((found, point) => Math.min(found, point[2]), 0);
  const most = points.reduce((found, point) => Math.max(found, point[3]), 0);
  return {
    key: `counter ${counter}`,
    title: name,
    height,
    threads,
    draw(pen, window, y) {
      const up = (value: number): number => y + height - 2 - ((value - least) / (most - least || 1)) * (height - 6);
      pen.fillStyle = tint(150, 55, 12);
      for (
        let x = window.left, i = Math.max(0, firstAbove(times, window.from) - 1);
        x < Math.min(window.right, window.x(until) + 1);
        x++
      ) {
        const end = window.time(x + 1);
        if (times[i] > end) continue;
        let [low, high] = [Math.min(0, points[i][1]), Math.max(0, points[i][1])];
        while (times[i + 1] <= end) [low, high] = [Math.min(low, points[++i][2]), Math.max(high, points[i][3])];
        pen.fillRect(x, up(high), 1, Math.max(1, up(low) - up(high)));
      }
      drawLabel(pen, `${least} to ${most}`, window.left, y, 400, "faint");
    },
    hit(window, x) {
      const index = firstAbove(times, window.time(x)) - 1;
      return index < 0 || window.time(x - 1) > until ? undefined : idOf("point", counter, index);
    },
  };
}
