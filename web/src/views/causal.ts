import type { Recording } from "../data/recording";
import { headline, type Opportunity } from "../data/summary";
import { isFiltered } from "../model/selection";
import { matchesSearch, set } from "../model/state";
import { totalsOf, type Totals } from "../model/totals";
import { fill, link, make, sourceAt, type View } from "../ui/dom";
import { curvePlot, gainDomain, sharePlot, type Candidate } from "./causal_plots";
import { goalChoice, rankingOf } from "./goals";

const mostCurves = 60;

function timeOf(totals: Totals, found: Opportunity): number {
  const { functions, tables } = totals.recording;
  const field = found.inclusive ? "total" : "own";
  if (found.by === "line")
    return (
      totals.lines().find((row) => row.line === found.line && tables.files[row.file].path === found.file)?.[field] ?? 0
    );
  const isIts = (id: number): boolean => functions[id][found.by === "module" ? "module" : "name"] === found.function;
  const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);
  const itsTime = sum(
    [...totals.functions()]
      .filter(([id]) => isIts(id))
      .map(([, times]) => (found.inclusive ? times.total : times.self)),
  );
  return found.inclusive
    ? itsTime
    : Math.max(
        itsTime,
        sum(
          totals
            .lines()
            .filter((row) => isIts(row.routine))
            .map((row) => row.own),
        ),
      );
}

// Samples do not know their regions, so a region stays as it is.
function inSelection(recording: Recording, ranking: Opportunity[]): Candidate[] {
  return ranking.flatMap((found) => {
    if (!isFiltered() || found.by === "region") return [{ found, share: found.processor_share }];
    const running = totalsOf(recording, "processor");
    const time = timeOf(running, found);
    const isThere = time > 0 || (found.outside_wait_seconds > 0 && timeOf(totalsOf(recording, "waiting"), found) > 0);
    return isThere ? [{ found, share: Math.min(100, (100 * time) / Math.max(running.sum, 1)) }] : [];
  });
}

function card({ found, share }: Candidate, rank: number, gains: number[]): HTMLElement {
  const { gain, low, high, speedup } = headline(found);
  const target = sourceAt(found.file, found.line);
  const plot = curvePlot(found, gains);
  if (found.file !== "") plot.addEventListener("click", () => set(target));
  return make(
    "article",
    "",
    make(
      "h2",
      "name",
      `${rank}. `,
      found.file === "" ? found.label : link(target, found.label),
      make("span", `verdict ${found.verdict}`, found.verdict_text),
    ),
    make("code", "", found.by === "line" ? found.source || found.function : found.function),
    make(
      "p",
      "",
      make("strong", "", `${gain.toFixed(1)}%`),
      ` (${low.toFixed(1)} to ${high.toFixed(1)}) from ${speedup}% less. ${share.toFixed(1)}% of the processor time.`,
    ),
    plot,
  );
}

export function causalView(recording: Recording, causal: Opportunity[]): View {
  const element = make("div");
  return {
    element,
    update() {
      const ranking = rankingOf(causal);
      const gains = gainDomain(ranking);
      const shown = inSelection(recording, ranking).filter(({ found }) =>
        matchesSearch(found.label, found.function, found.source),
      );
      const cards = shown.slice(0, mostCurves).map((one) => card(one, ranking.indexOf(one.found) + 1, gains));
      const shares = make(
        "div",
        "side",
        make("h2", "", "Is hot code worth it?"),
        sharePlot(shown, gains),
        make(
          "p",
          "notice",
          "Code at the lower right is hot, but does not set the pace. Bands and bars are 95% intervals, which may go on past the edge, as a hollow point does. A click goes to the source.",
        ),
      );
      fill(
        element,
        make(
          "div",
          "controls",
          goalChoice(causal),
          isFiltered() &&
            make(
              "span",
              "notice",
              "This is the code that runs in the selection, with its share there. Gains are of the whole run.",
            ),
        ),
        shown.length === 0
          ? make("p", "notice", "Nothing that was tried is in the selection and matches the search.")
          : make("div", "beside causal", make("div", "curves", ...cards), shares),
        shown.length > mostCurves && make("p", "notice", `The search finds the other ${shown.length - mostCurves}.`),
      );
    },
  };
}
