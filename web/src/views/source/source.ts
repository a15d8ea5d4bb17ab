// The files, the source of one of them, and its machine code.
import type { Recording } from "../../data/recording";
import type { Opportunity } from "../../data/summary";
import { largest } from "../../model/lists";
import { get, getNumbers, matchesSearch } from "../../model/state";
import { chosenTotals, type Totals } from "../../model/totals";
import { bar, centre, fill, link, make, notice, pane, withAttributes, type View } from "../../ui/dom";
import { fileName, percent } from "../../ui/format";
import { goalChoice, rankingOf } from "../goals";
import { timeChoice } from "../parts";
import { transformTrail } from "../transforms";
import { disassembly } from "./disassembly";
import { listing, noticeOn } from "./listing";

// Of the chosen function if it is in the file, and otherwise of the file.
function hottestLine(totals: Totals, file: number): number {
  const lines = totals.lines().filter((row) => row.file === file);
  const [routine] = getNumbers("function");
  const home = totals.recording.functions[routine];
  if (home?.file !== file) return largest(lines, ({ own }) => own)?.line ?? 0;
  return (
    largest(
      lines.filter((row) => row.routine === routine),
      ({ own, total }) => own + total / 1000,
    )?.line ?? home.line
  );
}

function fileList(totals: Totals, order: [file: number, time: number][], current: number): HTMLElement {
  const { files } = totals.recording.tables;
  const hasOwn = order.some(([one]) => files[one].own);
  const list = order
    .filter(
      ([one]) =>
        one === current || matchesSearch(files[one].path) || files[one].lines.some(([, text]) => matchesSearch(text)),
    )
    .slice(0, 100)
    .map(([one, time]) =>
      make(
        "li",
        one === current ? "current" : "",
        // The time in the system's sources is in the shares of the user's files already.
        (files[one].own || !hasOwn) && bar(time / totals.sum, percent(time, totals.sum)),
        withAttributes(link({ file: files[one].path, line: "", function: "" }, fileName(files[one].path)), {
          title: files[one].path,
        }),
      ),
    );
  return make("ul", "files", ...list);
}

export function sourceView(recording: Recording, causal: Opportunity[]): View {
  const element = make("div", "tall");
  const { files } = recording.tables;
  const text = pane("text", "Source");
  let shown = { file: -1, line: 0 };
  return {
    element,
    update() {
      const totals = chosenTotals(recording);
      const byFile = new Map<number, number>();
      for (const row of totals.lines()) byFile.set(row.file, (byFile.get(row.file) ?? 0) + row.own);
      const order = [...byFile].sort((a, b) => Number(files[b[0]].own) - Number(files[a[0]].own) || b[1] - a[1]);
      const named = get("file") === "" ? -1 : files.findIndex(({ path }) => path === get("file"));
      const file = named >= 0 ? named : order[0]?.[0];
      const controls = make("div", "controls", timeChoice(recording), goalChoice(causal), ...transformTrail(recording));
      if (file === undefined)
        return void fill(
          element,
          controls,
          notice(
            "No sample or call in the selection has a line number. The warnings under Answer say if debug info is missing.",
          ),
        );

      const line = (named >= 0 && getNumbers("line")[0]) || hottestLine(totals, file);
      const top = text.scrollTop;
      fill(
        text,
        make("h2", "name", files[file].path),
        noticeOn(totals, file),
        listing(totals, file, line, causal.length > 0 ? rankingOf(causal) : undefined),
      );
      const code = disassembly(recording, file, line);
      fill(
        element,
        controls,
        make("div", code ? "source with-code" : "source", fileList(totals, order, file), text, code),
      );
      if (code !== undefined) centre(code, code.querySelector(".hottest"));
      // A line that was chosen where it stood stays there.
      text.scrollTop = top;
      const row = text.querySelector("tr.current");
      const [box, within] = [row?.getBoundingClientRect(), text.getBoundingClientRect()];
      const isInSight = box !== undefined && box.top > within.top + 30 && box.bottom < within.bottom;
      if (file !== shown.file || top === 0 || (line !== shown.line && !isInSight)) centre(text, row);
      shown = { file, line };
    },
  };
}
