// Choosing an item without a pointer: by the search, or by its place beside another.
import { barKinds, type Recording } from "../../data/recording";
import { seekBar } from "../../items/bars";
import { seekBox } from "../../items/boxes";
import type { Direction, Item } from "../../items/item";
import { itemOf } from "../../items/items";
import { largest } from "../../model/lists";
import { selectedThreads } from "../../model/selection";
import { nodesUnder } from "../../model/tallies";
import { looksOf } from "./looks";
import type { Scene } from "./painting";
import type { Track, Window } from "./track";

// The first that begins after `time`, at any depth, also one that is folded away.
export function nextMatch(recording: Recording, time: number): Item | undefined {
  const { parent, routine } = recording.nodes;
  const ofCalls = looksOf(recording, "calls");
  const under = nodesUnder(parent, (node) => ofCalls(routine[node]).matches);
  const ids = selectedThreads(recording).flatMap((thread) => {
    const ofBars = barKinds.map((kind) => {
      const look = looksOf(recording, kind);
      return seekBar(recording, thread, kind, time, 1, (label) => look(label).matches);
    });
    // A box that had begun by then is passed over.
    const box = itemOf(recording, seekBox(recording, thread, time + 1, 1, under));
    return [...ofBars, box && box.span[0] <= time ? seekBox(recording, thread, box.span[1], 1, under) : box?.id];
  });
  const items = ids.flatMap((id) => itemOf(recording, id) ?? []);
  return largest(items, ({ span }) => -span[0]);
}

function scan(track: Track, window: Window, from: number, direction: Direction, other?: string): string | undefined {
  for (let x = from; x >= window.left && x < window.right; x += 2 * direction) {
    const id = track.hit(window, x);
    if (id !== undefined && id !== other) return id;
  }
  return undefined;
}

// In the same row, as far as the window goes.
export function beside({ tracks, window }: Scene, item: Item, direction: Direction): string | undefined {
  const track = tracks.find(([{ key }]) => key === item.track)?.[0];
  const edge = window.x(item.span[direction > 0 ? 1 : 0]) + direction;
  const from = direction > 0 ? Math.max(edge, window.left) : Math.min(edge, window.right - 1);
  return track && scan(track, window, from, direction, item.id);
}

// In the nearest row that way which has anything in the window. With no item, from the top of what is in sight.
export function aboveOrBelow(
  { tracks, window }: Scene,
  item: Item | undefined,
  direction: Direction,
): string | undefined {
  const [left, right] = (item?.span ?? [window.from, window.to]).map((time) =>
    Math.min(Math.max(window.x(time), window.left), window.right - 1),
  );
  const own = tracks.findIndex(([{ key }]) => key === item?.track);
  for (
    let index = own >= 0 ? own + direction : tracks.findIndex(([, y]) => y > 0);
    index in tracks;
    index += direction
  ) {
    const id =
      scan(tracks[index][0], window, (left + right) / 2, 1) ?? scan(tracks[index][0], window, (left + right) / 2, -1);
    if (id !== undefined) return id;
  }
  return undefined;
}
