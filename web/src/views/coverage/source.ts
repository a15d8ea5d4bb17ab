// A source with the verdict on each line. The verdict is in words too, so that colour is not needed.
import { firstOfNote, percentOf, type Branch, type Coverage, type CoveredFile } from "../../data/coverage";
import { get, matchesSearch } from "../../model/state";
import {
  bar,
  centre,
  fill,
  heading,
  link,
  make,
  notice,
  pane,
  withAttributes,
  type Child,
  type View,
} from "../../ui/dom";
import { count, fileName } from "../../ui/format";

function waysTaken(branches: Branch[]): number {
  return branches.reduce((sum, [, taken, notTaken]) => sum + Math.sign(taken) + Math.sign(notTaken), 0);
}

function branchCell(branches: Branch[], counts: boolean): Child {
  const times = (number: number): string => (number === 0 ? "never" : counts ? count(number) : "yes");
  const title = branches
    .map(([, taken, notTaken]) => `Jumped: ${times(taken)}. Went on: ${times(notTaken)}.`)
    .join("\n");
  return (
    branches.length > 0 &&
    withAttributes(make("span", "", `${waysTaken(branches)} / ${2 * branches.length}`), { title })
  );
}

function listing(file: CoveredFile, current: number, counts: boolean): HTMLElement {
  const runs = new Map(file.lines);
  const [excluded, changed] = [new Set(file.excluded), new Set(file.changed)];
  const branchesAt = new Map<number, Branch[]>();
  for (const branch of file.branches) branchesAt.set(branch[0], [...(branchesAt.get(branch[0]) ?? []), branch]);
  const body = make("tbody");
  for (const line of new Set([...file.text.map((_, index) => index + 1), ...runs.keys()])) {
    const [times, branches, text] = [runs.get(line), branchesAt.get(line) ?? [], file.text[line - 1] ?? ""];
    const verdict = times === undefined ? (excluded.has(line) ? "excluded" : "") : times === 0 ? "missed" : "ran";
    const marks = [
      verdict === "ran" && waysTaken(branches) < 2 * branches.length ? "partly" : verdict,
      line === current && "current",
      get("search") !== "" && matchesSearch(text) && "match",
    ];
    body.append(
      make(
        "tr",
        marks.filter(Boolean).join(" "),
        make(
          "td",
          "number",
          changed.has(line) && make("strong", "", "newly "),
          counts && times ? count(times) : verdict,
        ),
        make("td", "number", branchCell(branches, counts)),
        make("td", "number line", String(line)),
        make("td", "code", text),
      ),
    );
  }
  const titles = [counts ? "Runs" : "Ran", "Branches", "Line", ""].map((title) =>
    heading(title === "" ? "" : "number", title, "Source"),
  );
  return make("table", "listing covered", make("thead", "", make("tr", "", ...titles)), body);
}

export function coveredSourceView({ files: all, counts }: Coverage): View {
  const missedIn = ({ shares: { lines } }: CoveredFile): number => lines[1] - lines[0];
  const files = [...all].sort((a, b) => b.changed.length - a.changed.length || missedIn(b) - missedIn(a));
  const element = make("div", "tall");
  const code = pane("text", "Source");
  let scrolledTo = "";
  return {
    element,
    update() {
      const shown = files.find(({ path }) => path === get("file")) ?? files[0];
      const list = files
        .filter((file) => file === shown || matchesSearch(file.path) || file.text.some((text) => matchesSearch(text)))
        .map((file) => {
          const [covered, total] = file.shares.lines;
          const name = link({ file: file.path, line: String(firstOfNote(file)) }, fileName(file.path));
          return make(
            "li",
            file === shown ? "current" : "",
            bar(covered / total, percentOf(file.shares.lines), "share"),
            withAttributes(name, { title: file.path, id: `file-${file.path}` }),
          );
        });
      const line = Number(get("line")) || firstOfNote(shown);
      const top = code.scrollTop;
      fill(
        code,
        make("h2", "name", shown.path),
        shown.text.length === 0 && notice("The file could not be read where the program was recorded."),
        listing(shown, line, counts),
      );
      fill(element, make("div", "source", make("ul", "files", ...list), code));
      code.scrollTop = top;
      const target = `${shown.path} ${line}`;
      if (target !== scrolledTo || top === 0) centre(code, code.querySelector("tr.current"));
      scrolledTo = target;
    },
  };
}
