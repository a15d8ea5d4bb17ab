import type { Recording } from "../data/recording";
import type { ProfileSummary } from "../data/summary";
import { isFiltered, selectedTime, timeTitles } from "../model/selection";
import { totalsOf } from "../model/totals";
import { fill, link, make, sourceAt, warningsOf, type Child, type View } from "../ui/dom";
import { place } from "../ui/format";
import { table } from "../ui/table";
import { mainColumns, matchingFunctions, nothingHere } from "./parts";

function hottest(recording: Recording): HTMLElement {
  const totals = totalsOf(recording, selectedTime(recording));
  const rows = matchingFunctions(totals);
  const title = `${timeTitles[totals.kind]} by function${isFiltered() ? ", in the selection" : ""}`;
  return make(
    "section",
    "",
    make("h2", "", title),
    rows.length > 0 ? table(mainColumns(totals), rows, { most: 8 }) : nothingHere(totals),
  );
}

// It is shown before the recording has been decoded.
export function overviewView(summary: ProfileSummary, recording?: Recording): View {
  const element = make("div", "overview");
  const fact = (title: string, value: Child): Child[] => [make("dt", "", title), make("dd", "", value)];
  return {
    element,
    update() {
      const answer = summary.answer.map(({ text, file, line }) =>
        make("p", "", text, " ", file !== "" && link(sourceAt(file, line), `See ${place(file, line)}`)),
      );
      const facts = [
        ...fact("Command", make("code", "", summary.command)),
        ...fact("Run", summary.overview),
        ...(summary.exit === null ? [] : fact("Exit status", String(summary.exit))),
        ...(summary.filter === "" ? [] : fact("Only", make("code", "", summary.filter))),
      ];
      fill(
        element,
        make(
          "section",
          "answer",
          make("h2", "", isFiltered() ? "What to optimise, over the whole run" : "What to optimise"),
          ...answer,
        ),
        make("dl", "", ...facts),
        warningsOf(summary.warnings),
        recording === undefined ? make("p", "notice", "Reading the rest…") : hottest(recording),
      );
    },
  };
}
