import type { Recording } from "../data/recording";
import { rootOf, type Box } from "../model/call_boxes";
import { get } from "../model/state";
import { nodesUnder } from "../model/tallies";
import { chosenTotals, type Totals } from "../model/totals";
import { fill, link, make, type View } from "../ui/dom";
import { FlameGraph } from "../ui/flame_graph";
import { duration, percent } from "../ui/format";
import { functionColour } from "../ui/theme";
import { directionChoice, functionMatches, homeOf, nothingHere, sourceLink, timeChoice } from "./parts";
import { transformButtons, transformByKey, transformTrail } from "./transforms";

// With a match anywhere on the stack.
function matchingTime({ recording, nodes, self }: Totals): number {
  const matches = recording.functions.map((_, id) => functionMatches(recording, id));
  const under = nodesUnder(nodes.parent, (node) => matches[nodes.routine[node]]);
  return self.reduce((sum, time, node) => sum + time * under[node], 0);
}

export function flameView(recording: Recording): View {
  const graph = new FlameGraph<Box>();
  const controls = make("div", "controls");
  return {
    element: make("div", "", controls, graph.element),
    press: (event) => graph.press(event) || transformByKey(recording, event, graph.chosen?.id),
    update() {
      const totals = chosenTotals(recording);
      fill(
        controls,
        timeChoice(recording),
        directionChoice("Bottom-up"),
        ...transformTrail(recording),
        get("focus") !== "" && link({ focus: "" }, "Zoom out"),
        get("search") !== "" && make("span", "", `${percent(matchingTime(totals), totals.sum)} is under a match`),
        totals.sum === 0 && nothingHere(totals),
      );
      graph.element.hidden = totals.sum === 0;
      graph.show(rootOf(totals), {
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
            : [
                link({ view: "functions", function: String(id) }, "Callers and callees"),
                sourceLink(recording, id),
                transformButtons(recording, id),
              ],
      });
    },
  };
}
