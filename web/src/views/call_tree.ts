// Call paths as an outline. The heavy ones start open, and the state lists those that the reader has changed.
import type { Recording } from "../data/recording";
import { isInverted, rootOf, type CallBox } from "../model/call_boxes";
import { largest } from "../model/lists";
import { get, getNumbers, numbersText, set, toggled } from "../model/state";
import { chosenTotals, type Totals } from "../model/totals";
import { fill, make, notice, withAttributes, type View } from "../ui/dom";
import { count, duration } from "../ui/format";
import { functionPanel } from "./function_panel";
import { directionChoice, functionMatches, homeOf, nothingHere, sourceOf, timeCell, timeChoice } from "./parts";
import { transformByKey, transformTrail } from "./transforms";

const mostRows = 400;
const mostChildren = 60;
const deepestIndent = 30;

interface Row {
  box: CallBox;
  key: number; // A hash of its path.
  depth: number;
  above?: Row;
  isOpen: boolean;
  isInOwn: boolean; // The user's code is on its stack.
  self: number;
}

// By node: whether it calls a match of the search.
function leadsToMatch({ recording, nodes, total }: Totals): Uint8Array {
  const matches = recording.functions.map((_, id) => functionMatches(recording, id));
  const leads = new Uint8Array(total.length);
  for (let node = total.length - 1; node > 0; node--)
    if (total[node] > 0 && (leads[node] || matches[nodes.routine[node]])) leads[nodes.parent[node]] = 1;
  return leads;
}

function keyUnder(above: number, id: number): number {
  return (Math.imul(above, 0x01000193) + id + 1) >>> 0;
}

function rowsOf(totals: Totals): { rows: Row[]; left: number } {
  const changed = new Set(getNumbers("opened"));
  const leads = get("search") !== "" && !isInverted() ? leadsToMatch(totals) : undefined;
  const leadsOn = ({ parts }: CallBox): boolean => parts.some(([node]) => leads?.[node]);
  // Other rows start open under a search, so it has changes of its own.
  const rootKey = [...get("search")].reduce((key, letter) => keyUnder(key, letter.charCodeAt(0)), 0);
  const found = { rows: [] as Row[], left: 0 };
  const add = (boxes: CallBox[], above?: Row, isFiltered = get("search") !== ""): void => {
    const wanted = isFiltered
      ? boxes.filter((box) => functionMatches(totals.recording, box.id) || leadsOn(box))
      : boxes;
    wanted.forEach((box, index) => {
      if (index >= mostChildren || found.rows.length >= mostRows) return void found.left++;
      const key = keyUnder(above?.key ?? rootKey, box.id);
      const { isOwn } = totals.recording.functions[box.id];
      const isInOwn = isOwn || (above?.isInOwn ?? false);
      // The inside of a library that the user's code calls is seldom wanted.
      const isHeavy = !isInverted() && box.value >= totals.sum / 10 && (isOwn || !isInOwn);
      const startsOpen = leads ? leadsOn(box) : isHeavy;
      const isOpen = box.children().length > 0 && startsOpen !== changed.has(key);
      const inChildren = box.children().reduce((sum, child) => sum + child.value, 0);
      const self = !isInverted() ? box.value - inChildren : above ? 0 : box.value;
      const row = { box, key, depth: (above?.depth ?? -1) + 1, above, isOpen, isInOwn, self };
      found.rows.push(row);
      if (isOpen) add(box.children(), row, leadsOn(box));
    });
  };
  add(rootOf(totals).children());
  return found;
}

function toggle({ key }: Row): void {
  set({ opened: toggled("opened", key), row: numbersText([key]) });
}

function elementOf(totals: Totals, row: Row, isCurrent: boolean): HTMLElement {
  const { recording, sum } = totals;
  const { box, depth, isOpen, self } = row;
  const hasChildren = box.children().length > 0;
  const twist = withAttributes(make("span", "twist", !hasChildren ? "" : isOpen ? "▾" : "▸"), {
    "aria-hidden": "true",
  });
  const { label, name, isOwn } = recording.functions[box.id];
  const isMatch = get("search") !== "" && functionMatches(recording, box.id);
  const named = make(
    "td",
    isOwn ? "text" : "text library",
    twist,
    isMatch ? make("mark", "", label) : label,
    make("small", "", homeOf(recording, box.id)),
  );
  named.style.paddingLeft = `${28 + 9 * Math.min(depth, deepestIndent)}px`;
  const element = make(
    "tr",
    isCurrent ? "current" : "",
    make("td", "number", timeCell(box.value, sum)),
    make("td", "number", self >= 1 && duration(self)),
    withAttributes(named, { title: name }),
  );
  element.addEventListener("click", ({ target }) =>
    target === twist && hasChildren ? toggle(row) : set({ row: numbersText([row.key]) }),
  );
  return withAttributes(element, {
    "aria-level": String(depth + 1),
    "aria-selected": String(isCurrent),
    ...(hasChildren && { "aria-expanded": String(isOpen) }),
    ...(isCurrent && { id: "current-row", tabindex: "0" }),
  });
}

export function callTreeView(recording: Recording): View {
  const element = make("div");
  let rows: Row[] = [];
  let current: Row | undefined;
  let scrolledTo: number | undefined;
  return {
    element,
    press(event) {
      if (current === undefined) return false;
      const [here, index] = [current, rows.indexOf(current)];
      const go = (row = here): void => set({ row: numbersText([row.key]) });
      const acts: Record<string, (() => void) | undefined> = {
        ArrowUp: () => go(rows[index - 1]),
        ArrowDown: () => go(rows[index + 1]),
        ArrowLeft: () => (here.isOpen ? toggle(here) : go(here.above)),
        ArrowRight: () => (here.isOpen ? go(rows[index + 1]) : here.box.children().length > 0 && toggle(here)),
        Home: () => go(rows[0]),
        End: () => go(rows.at(-1)),
        Enter: () => recording.functions[here.box.id].file !== 0 && set(sourceOf(recording, here.box.id)),
      };
      const act = event.key === "Enter" && event.target instanceof HTMLInputElement ? () => go() : acts[event.key];
      if (act === undefined) return transformByKey(recording, event, here.box.id);
      act();
      document.getElementById("current-row")?.focus();
      return true;
    },
    update() {
      const totals = chosenTotals(recording);
      const controls = make(
        "div",
        "controls",
        timeChoice(recording),
        directionChoice("Inverted"),
        ...transformTrail(recording),
      );
      const found = rowsOf(totals);
      rows = found.rows;
      current = rows.find(({ key }) => key === getNumbers("row")[0]) ?? largest(rows, ({ self }) => self);
      if (current === undefined) return void fill(element, controls, nothingHere(totals));
      const titles = make(
        "tr",
        "",
        make("th", "number", "Total"),
        make("th", "number", "Self"),
        make("th", "", isInverted() ? "Function, and under it its callers" : "Function"),
      );
      const body = make("tbody", "", ...rows.map((row) => elementOf(totals, row, row === current)));
      const tree = withAttributes(make("table", "tree", make("thead", "", titles), body), {
        role: "treegrid",
        "aria-label": "Call tree",
      });
      const left =
        found.left > 0 &&
        notice(`${count(found.left)} more rows are left out. Focus on a function, search, or close a row.`);
      fill(
        element,
        controls,
        make("div", "beside functions", make("div", "", tree, left), functionPanel(totals, current.box.id)),
      );
      if (scrolledTo !== current.key && get("row") !== "")
        body.querySelector(".current")?.scrollIntoView({ block: "nearest" });
      scrolledTo = current.key;
    },
  };
}
