// All that is known of the selected item, with links to what bears on it.
import type { Recording } from "../../data/recording";
import { frameText, type Item } from "../../items/item";
import { goingTo, itemOf, zoomAround } from "../../items/items";
import { threadsText } from "../../model/selection";
import { numbersText, set } from "../../model/state";
import { button, link, make, pane, type Child } from "../../ui/dom";
import { count } from "../../ui/format";
import { frameLink, sourceLink } from "../parts";
import type { Folding } from "./layout";

const mostFrames = 100;

export function tooltipOf(item: Item): string[] {
  const [frame] = item.stack();
  const relations = item.relations().filter(({ title }) => title !== "Arrow");
  return [
    item.title,
    ...item.times,
    frame ? frameText(frame) : "",
    ...item.values,
    ...relations.map(({ title, text }) => `${title} ${text}`),
  ];
}

export function detailsOf(recording: Recording, item: Item, folding: Folding): Child[] {
  const linkTo = (id: string | undefined, text: string): Child => {
    const other = itemOf(recording, id);
    return other && link(goingTo(recording, other), text);
  };
  const { thread, routine, span } = item;
  const facts: [string, Child][] = [
    ["Time", item.times.join(", ")],
    ["Thread", thread !== undefined && recording.threadTitle(thread)],
    ["Arguments", item.values.length > 0 && item.values.join(", ")],
    ...item.relations().map(({ title, text, id }): [string, Child] => [title, linkTo(id, text) ?? text]),
  ];
  const stack = item.stack();
  return [
    make(
      "div",
      "controls",
      make("h2", "name", item.title, make("small", "", item.noun)),
      linkTo(item.neighbour(-1), "Previous"),
      linkTo(item.neighbour(1), "Next"),
      link({ zoom: zoomAround(recording, span, 0.25) }, "Zoom to it"),
      span[0] < span[1] && link({ range: numbersText(span) }, "Select its time"),
      thread !== undefined && link({ threads: threadsText(recording, [thread]) }, "Select its thread"),
      thread !== undefined && link(folding.changes, folding.isOpen ? "Fold its thread" : "Unfold its thread"),
      routine !== undefined && sourceLink(recording, routine),
      button("Close", () => set({ item: "" })),
    ),
    make(
      "div",
      "halves",
      pane(
        "",
        "Facts",
        make(
          "dl",
          "",
          ...facts.flatMap(([title, value]) => (value ? [make("dt", "", title), make("dd", "", value)] : [])),
        ),
      ),
      stack.length > 0 &&
        pane(
          "stack",
          "Stack, innermost first",
          make("ol", "", ...stack.slice(0, mostFrames).map((frame) => make("li", "", frameLink(frame)))),
          stack.length > mostFrames && `and ${count(stack.length - mostFrames)} more`,
        ),
    ),
  ];
}
