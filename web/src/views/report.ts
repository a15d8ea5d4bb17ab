// The sections of `fulcrum report`, as tables.
import type { Cell, Section } from "../data/recording";
import { isFiltered } from "../model/selection";
import { get, matchesSearch } from "../model/state";
import { fill, link, make, sourceAt, type Child, type View } from "../ui/dom";

function contentOf({ text, file, line }: Cell): Child {
  const shown = get("search") !== "" && matchesSearch(text) ? make("mark", "", text) : text;
  return file === undefined ? shown : link(sourceAt(file, line ?? 0), shown);
}

function tableOf({ columns, rows }: Section): Child {
  const kinds = columns.map(({ isNumber }) => (isNumber ? "number" : "text"));
  const titles = columns.map(({ title }, i) => make("th", kinds[i], title));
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

export function reportView(sections: Section[]): View {
  const element = make("div", "report");
  return {
    element,
    update() {
      fill(
        element,
        isFiltered() &&
          make("p", "notice", "This is of the whole run. fulcrum report takes --from, --to and --thread."),
        ...sections.map(elementOf),
      );
    },
  };
}
