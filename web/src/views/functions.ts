import type { Recording } from "../data/recording";
import { selectedTime } from "../model/selection";
import { getNumbers } from "../model/state";
import { totalsOf, type Totals } from "../model/totals";
import { fill, make, type View } from "../ui/dom";
import { table } from "../ui/table";
import { functionColumns, mainColumns, matchingFunctions, nothingHere, sourceLink, timeChoice } from "./parts";

function neighbours(totals: Totals, id: number): HTMLElement {
  const { total, name } = functionColumns(totals);
  const side = (title: string, which: "callers" | "callees"): HTMLElement => {
    const rows = [...totals.neighbours(id, which)];
    const found =
      rows.length > 0 ? table([total, name], rows, { most: 12 }) : make("p", "notice", "None in the selection.");
    // The main table has these ids.
    for (const element of found.querySelectorAll("[id]")) element.removeAttribute("id");
    return make("section", which, make("h2", "", title), found);
  };
  return make(
    "aside",
    "",
    make("h3", "", totals.recording.functions[id].name),
    sourceLink(totals.recording, id),
    side("Called by", "callers"),
    side("Calls", "callees"),
  );
}

export function functionsView(recording: Recording): View {
  const element = make("div");
  return {
    element,
    update() {
      const totals = totalsOf(recording, selectedTime(recording));
      const rows = matchingFunctions(totals);
      const controls = make("div", "controls", timeChoice(recording));
      if (rows.length === 0) return void fill(element, controls, nothingHere(totals));
      const [wanted] = getNumbers("function");
      const current = totals.functions().has(wanted)
        ? wanted
        : rows.reduce((a, b) => (b[1].self > a[1].self ? b : a))[0];
      const all = table(mainColumns(totals), rows, { most: 200, sortable: true, isCurrent: ([id]) => id === current });
      fill(element, controls, make("div", "beside functions", all, neighbours(totals, current)));
    },
  };
}
