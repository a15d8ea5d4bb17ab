// The machine code of the function that has the current line, with each instruction's processor time.
import type { Recording } from "../../data/recording";
import type { Body, Instruction } from "../../data/tables";
import { largest } from "../../model/lists";
import { sumTally } from "../../model/tallies";
import { totalsOf } from "../../model/totals";
import { heading, link, make, notice, pane, withAttributes } from "../../ui/dom";
import { shareCell } from "./listing";

const mostShown = 600;

// Innermost first: inlined code is of several lines.
function linesIn([, , , ...places]: Instruction, file: number): number[] {
  return places.filter((_, index) => index % 2 === 1 && places[index - 1] === file);
}

export function disassembly(recording: Recording, file: number, line: number): HTMLElement | undefined {
  const { code, files } = recording.tables;
  if (code.length === 0) return undefined;
  const times = sumTally(recording, "instructions");
  const timeOf = (body: Body, index: number): number => times.get(body.first + index)?.weight ?? 0;
  const candidates = code.flatMap((body) => {
    const own = [...body.instructions.keys()].filter((index) => linesIn(body.instructions[index], file).includes(line));
    const hottest = largest(own, (index) => timeOf(body, index));
    return hottest === undefined
      ? []
      : [{ body, hottest, time: own.reduce((sum, index) => sum + timeOf(body, index), 0) }];
  });
  const found = largest(candidates, ({ time }) => time);
  if (found === undefined)
    return pane(
      "disassembly",
      "Machine code",
      notice("The recording has no machine code for this line. It keeps that of the hot functions."),
    );

  const { body, hottest } = found;
  const first = Math.max(0, Math.min(hottest - mostShown / 2, body.instructions.length - mostShown));
  const whole = totalsOf(recording, "processor").sum;
  const rows = body.instructions.slice(first, first + mostShown).map((instruction, offset) => {
    const [address, text, loopDepth] = instruction;
    const lines = linesIn(instruction, file);
    const time = timeOf(body, first + offset);
    const own = lines.includes(line) ? line : lines[0];
    const shown = own === undefined ? "" : String(own);
    return make(
      "tr",
      [own === line && "current", first + offset === hottest && "hottest"].filter(Boolean).join(" "),
      shareCell(time, whole),
      make(
        "td",
        "number line",
        time > 0 && own !== undefined ? link({ file: files[file].path, line: shown }, shown) : shown,
      ),
      make("td", "number line", address),
      make("td", "code", withAttributes(make("span", "loops", "│".repeat(loopDepth)), { title: "In a loop" }), text),
    );
  });
  const titles = [
    heading("number", "Self", ""),
    heading("number", "Line", ""),
    heading("number", "Address", ""),
    heading("", "", "Instruction"),
  ];
  return pane(
    "disassembly",
    "Machine code",
    make(
      "h2",
      "name",
      body.name,
      rows.length < body.instructions.length &&
        make("small", "", `${rows.length} of ${body.instructions.length} instructions`),
    ),
    make("table", "listing", make("thead", "", make("tr", "", ...titles)), make("tbody", "", ...rows)),
  );
}
