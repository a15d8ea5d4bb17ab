// The sections of `fulcrum report`, as tables. A selection has tables of its own, which the page adds up.
import type { Recording } from "../../data/recording";
import type { Cell, Section } from "../../data/tables";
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

function commandForSelection(recording: Recording): string {
  const [from, to] = getSpan("range")?.map((time) => String(time / 1e9)) ?? [];
  const threads =
    get("threads") === "" ? [] : selectedThreads(recording).filter((thread) => !recording.isQueue(thread));
  const filters = threads.flatMap((thread) => ["--thread", String(recording.tables.threads[thread].tid)]);
  return shellCommand(["fulcrum", "report", ...(from ? ["--from", from, "--to", to] : []), ...filters]);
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
