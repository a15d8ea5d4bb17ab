// The sections of `fulcrum report`, as tables. A selection has tables of its own, which the page adds up.
import type { Recording } from "../../data/recording";
import type { Cell, Section } from "../../data/tables";
import { entry } from "../../model/lists";
import { isFiltered, selectedThreads } from "../../model/selection";
import { get, getSpan, matchesSearch } from "../../model/state";
import { fill, heading, link, make, notice, sourceAt, type Child, type View } from "../../ui/dom";
import { shellCommand } from "../../ui/format";
import { selectionSections } from "./selection";

function contentOf({ text, file, line }: Cell): Child {
  const shown = get("search") !== "" && matchesSearch(text) ? make("mark", "", text) : text;
  return file === undefined || text === "" ? shown : link(sourceAt(file, line ?? 0), shown);
}

function tableOf({ columns, rows }: Section): Child {
  const kinds = columns.map(({ isNumber }) => (isNumber ? "number" : "text"));
  const titles = columns.map(({ title }, i) => heading(kinds[i], title, "Note"));
  const body = rows.map((cells) => make("tr", "", ...cells.map((cell, i) => make("td", kinds[i], contentOf(cell)))));
  const head = columns.some(({ title }) => title !== "") && make("thead", "", make("tr", "", ...titles));
  return rows.length > 0 && make("div", "table", make("table", "", head, make("tbody", "", ...body)));
}

function elementOf(section: Section): HTMLElement {
  const paragraphs = (texts: string[]): Child[] => texts.map((text) => make("p", "", text));
  return make(
    "section",
    "",
    section.title !== "" && make("h2", "", section.title),
    ...paragraphs(section.before),
    tableOf(section),
    ...paragraphs(section.after),
  );
}

// The selection narrows the filter that the page was written with.
function commandForSelection(recording: Recording): string {
  const { filter, threads } = recording.tables;
  const options = new Map<string, string[]>();
  for (let index = 0; index < filter.length; index += 2)
    entry(options, filter[index], () => []).push(filter[index + 1]);
  const range = getSpan("range");
  if (range !== undefined) {
    options.set("--from", [String(Math.max(range[0] / 1e9, Number(options.get("--from") ?? 0)))]);
    options.set("--to", [String(Math.min(range[1] / 1e9, Number(options.get("--to") ?? Infinity)))]);
  }
  if (get("threads") !== "") {
    const chosen = selectedThreads(recording);
    const ofHost = chosen.filter((thread) => !recording.isQueue(thread));
    // A device's queue has no id that a filter takes.
    if (ofHost.length > 0)
      options.set(
        "--thread",
        ofHost.map((thread) => String(threads[thread].tid)),
      );
    else options.set("--process", [...new Set(chosen.map((thread) => String(threads[thread].pid)))]);
  }
  return shellCommand(
    recording.reportCommand([...options].flatMap(([name, values]) => values.flatMap((value) => [name, value]))),
  );
}

export function reportView(recording: Recording): View {
  const element = make("div", "report");
  return {
    element,
    update() {
      if (!isFiltered()) return void fill(element, ...recording.tables.sections.map(elementOf));
      const sections = selectionSections(recording);
      fill(
        element,
        notice(sections.length > 0 ? "These tables are of the selection." : "Nothing was recorded in the selection."),
        ...sections,
        notice(
          "Figures that take the recording itself, such as peaks, leaks and who is to blame for a wait, come from ",
          make("code", "", commandForSelection(recording)),
          ".",
        ),
      );
    },
  };
}
