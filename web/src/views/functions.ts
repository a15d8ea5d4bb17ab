import type { Recording } from "../data/recording";
import { largest } from "../model/lists";
import { getNumbers } from "../model/state";
import { chosenTotals } from "../model/totals";
import { fill, make, type View } from "../ui/dom";
import { table } from "../ui/table";
import { functionPanel } from "./function_panel";
import { mainColumns, matchingFunctions, nothingHere, timeChoice } from "./parts";
import { transformByKey, transformTrail } from "./transforms";

export function functionsView(recording: Recording): View {
  const element = make("div");
  let current: number | undefined;
  return {
    element,
    press: (event) => transformByKey(recording, event, current),
    update() {
      const totals = chosenTotals(recording);
      const rows = matchingFunctions(totals);
      const controls = make("div", "controls", timeChoice(recording), ...transformTrail(recording));
      const [wanted] = getNumbers("function");
      current = totals.functions().has(wanted) ? wanted : largest(rows, ([, { self }]) => self)?.[0];
      if (rows.length === 0 || current === undefined) return void fill(element, controls, nothingHere(totals));
      const all = table(mainColumns(totals), rows, { most: 100, sortable: true, isCurrent: ([id]) => id === current });
      fill(element, controls, make("div", "beside functions", all, functionPanel(totals, current)));
    },
  };
}
