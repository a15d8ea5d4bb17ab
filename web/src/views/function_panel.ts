// One function: its callers, its callees, and what can be done with it.
import type { Totals } from "../model/totals";
import { make, notice } from "../ui/dom";
import { table } from "../ui/table";
import { functionColumns, sourceLink } from "./parts";
import { transformButtons } from "./transforms";

export function functionPanel(totals: Totals, id: number): HTMLElement {
  const { recording } = totals;
  const { total, name } = functionColumns(totals);
  const side = (title: string, which: "callers" | "callees"): HTMLElement => {
    const rows = [...totals.neighbours(id, which)];
    const found = rows.length > 0 ? table([total, name], rows, { most: 12 }) : notice("None in the selection.");
    return make("section", which, make("h3", "label", title), found);
  };
  return make(
    "div",
    "side",
    make("h2", "name", recording.functions[id].name || recording.functions[id].label),
    make("div", "controls", transformButtons(recording, id), sourceLink(recording, id)),
    side("Called by", "callers"),
    side("Calls", "callees"),
  );
}
