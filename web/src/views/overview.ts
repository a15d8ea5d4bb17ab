import type { Recording } from "../data/recording";
import type { Claim, ProfileSummary } from "../data/summary";
import { evidenceOf, type Evidence } from "../items/evidence";
import { itemOf, zoomAround } from "../items/items";
import { entry } from "../model/lists";
import { isFiltered, selectedTime, threadsText, timeTitles } from "../model/selection";
import { totalsOf } from "../model/totals";
import { fill, link, make, notice, sourceAt, warningsOf, type Child, type View } from "../ui/dom";
import { count, fileName, moment, place } from "../ui/format";
import { table } from "../ui/table";
import { mainColumns, matchingFunctions, nothingHere, sourceOf } from "./parts";
import { scenarioOf } from "./what_if/scenario";

// A claim about a whole function leads to its hottest line.
function sourceLinkOf({ function: name, file, line }: Claim, recording?: Recording): Child {
  const id =
    recording?.functions.findIndex(
      (one) => one.name === name && one.line === line && recording.tables.files[one.file].path === file,
    ) ?? -1;
  if (file === "") return false;
  return recording && id > 0
    ? link(sourceOf(recording, id), `See it in ${fileName(file)}`)
    : link(sourceAt(file, line), `See ${place(file, line)}`);
}

function evidenceLinks(recording: Recording, claim: Claim, { threads, item: id }: Evidence): Child[] {
  const item = itemOf(recording, id);
  const [frame] = claim.file === "" ? (item?.stack().filter(([, file]) => file !== "") ?? []) : [];
  const scenario = scenarioOf(recording, claim);
  const timeline = { view: "timeline", search: "", top: "" };
  return [
    frame !== undefined && link(sourceAt(frame[1], frame[2]), `See ${place(frame[1], frame[2])}`),
    item &&
      link(
        { ...timeline, item: item.id, zoom: zoomAround(recording, item.span, 3) },
        `Timeline at ${moment(item.span[0], 1e6)}`,
      ),
    threads.length > 0 &&
      link(
        { ...timeline, threads: threadsText(recording, threads), item: "", zoom: "" },
        threads.length === 1 ? `Thread ${recording.threadTitle(threads[0])}` : `Its ${count(threads.length)} threads`,
      ),
    scenario && link(scenario, "Try other figures"),
  ];
}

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
  const known = new Map<Claim, Evidence>();
  const fact = (title: string, value: Child): Child[] => [make("dt", "", title), make("dd", "", value)];
  return {
    element,
    update() {
      const answer = summary.answer.map((claim) => {
        const evidence = recording
          ? evidenceLinks(
              recording,
              claim,
              entry(known, claim, () => evidenceOf(recording, claim)),
            )
          : [];
        return make(
          "div",
          "claim",
          make("p", "", claim.text),
          make("div", "links", sourceLinkOf(claim, recording), ...evidence),
        );
      });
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
        recording === undefined ? notice("Reading the rest…") : hottest(recording),
      );
    },
  };
}
