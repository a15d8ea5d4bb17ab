// Call paths by function, from the top down or the bottom up. Only the boxes that are drawn are worked out.
import { get } from "./state";
import type { Totals } from "./totals";

export interface Box {
  id: number; // Unique among its siblings.
  value: number;
  children(): Box[];
}

// A node of the recording's tree, and the time that it brings.
type Part = [node: number, time: number];

export interface CallBox extends Box {
  parts: Part[];
  children(): CallBox[];
}

function boxOf(totals: Totals, id: number, parts: Part[], step: (part: Part, into: Part[]) => void): CallBox {
  const { routine } = totals.nodes;
  let children: CallBox[] | undefined;
  const findChildren = (): CallBox[] => {
    const groups = new Map<number, Part[]>();
    const pending: Part[] = [];
    for (const part of parts) step(part, pending);
    // A function that calls itself stays in one box.
    for (let part = pending.pop(); part !== undefined; part = pending.pop()) {
      const next = routine[part[0]];
      if (next === id) step(part, pending);
      else if (groups.get(next)?.push(part) === undefined) groups.set(next, [part]);
    }
    return [...groups].map(([next, group]) => boxOf(totals, next, group, step)).sort((a, b) => b.value - a.value);
  };
  return {
    id,
    parts,
    value: parts.reduce((sum, part) => sum + part[1], 0),
    children: () => (children ??= findChildren()),
  };
}

function topDown(totals: Totals): CallBox {
  const { firstChild, nextSibling } = totals.nodes;
  return boxOf(totals, 0, [[0, totals.sum]], ([node], into) => {
    for (let child = firstChild[node]; child !== 0; child = nextSibling[child]) {
      if (totals.total[child] > 0) into.push([child, totals.total[child]]);
    }
  });
}

function bottomUp(totals: Totals): CallBox {
  const { parent } = totals.nodes;
  return boxOf(totals, 0, [[0, totals.sum]], ([node, time], into) => {
    if (node === 0) totals.self.forEach((self, leaf) => self > 0 && leaf !== 0 && into.push([leaf, self]));
    else if (parent[node] !== 0) into.push([parent[node], time]);
  });
}

export function isInverted(): boolean {
  return get("direction") === "up";
}

let known: { totals: Totals; isUp: boolean; root: CallBox } | undefined;

// In the direction that the reader has chosen.
export function rootOf(totals: Totals): CallBox {
  const isUp = isInverted();
  if (known?.totals !== totals || known.isUp !== isUp)
    known = { totals, isUp, root: isUp ? bottomUp(totals) : topDown(totals) };
  return known.root;
}
