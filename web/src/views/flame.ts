import type { Recording } from "../data/recording";
import { bottomUp, topDown, type Box } from "../model/call_boxes";
import { selectedTime } from "../model/selection";
import { get } from "../model/state";
import { totalsOf, type Totals } from "../model/totals";
import { choice, fill, link, make, type View } from "../ui/dom";
import { FlameGraph } from "../ui/flame_graph";
import { duration, percent } from "../ui/format";
import { functionColour } from "../ui/theme";
import { functionMatches, homeOf, nothingHere, sourceLink, timeChoice } from "./parts";

// With a match anywhere on the stack.
function matchingTime({ recording, self }: Totals): number {
  const { parent, routine } = recording.nodes;
  const matches = recording.functions.map((_, id) => functionMatches(recording, id));
  const isUnderMatch = new Uint8Array(parent.length);
  let time = 0;
  for (let node = 1; node < parent.length; node++)
    time += self[node] * (isUnderMatch[node] = isUnderMatch[parent[node]] | Number(matches[routine[node]]));
  return time;
}

export function flameView(recording: Recording): View {
  const graph = new FlameGraph<Box>();
  const controls = make("div", "controls");
  let shown: { totals: Totals; isUp: boolean; root: Box } | undefined;
  return {
    element: make("div", "", controls, graph.element),
    press: (event) => graph.press(event),
    update() {
      const totals = totalsOf(recording, selectedTime(recording));
      const isUp = get("direction") === "up";
      if (shown?.totals !== totals || shown.isUp !== isUp)
        shown = { totals, isUp, root: isUp ? bottomUp(totals) : topDown(totals) };
      fill(
        controls,
        timeChoice(recording),
        choice(
          "direction",
          [
            ["down", "Top-down"],
            ["up", "Bottom-up"],
          ],
          { focus: "" },
        ),
        get("focus") !== "" && link({ focus: "" }, "Zoom out"),
        get("search") !== "" && make("span", "", `${percent(matchingTime(totals), totals.sum)} is under a match`),
        totals.sum === 0 && nothingHere(totals),
      );
      graph.element.hidden = totals.sum === 0;
      graph.show(shown.root, {
        label: ({ id }) => (id === 0 ? "all" : recording.functions[id].label),
        colour: ({ id }) => functionColour(recording, id),
        matches: ({ id }) => functionMatches(recording, id),
        describe: ({ id, value }) => [
          id === 0 ? "all" : recording.functions[id].label,
          `${duration(value)}, ${percent(value, totals.sum)}`,
          homeOf(recording, id),
        ],
        links: ({ id }) =>
          id === 0
            ? []
            : [link({ view: "functions", function: String(id) }, "Callers and callees"), sourceLink(recording, id)],
      });
    },
  };
}
