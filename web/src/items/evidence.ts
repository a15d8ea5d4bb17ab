// Where a claim can be seen: the threads that it is about, and the moment that shows it best.
import type { BarKind, Cells, Recording, TimeKind } from "../data/recording";
import type { Claim } from "../data/summary";
import type { Label } from "../data/tables";
import { largest } from "../model/lists";
import type { Span } from "../model/state";
import { nodesUnder, visitCells } from "../model/tallies";
import { howMany } from "./bars";
import { boxAround, outermostUnder, type Seen } from "./boxes";
import { idOf } from "./item";
import { itemOf } from "./items";
import { barAt, barId, itemAt } from "./moments";

export interface Evidence {
  threads: number[];
  item?: string;
}

const aboutLocks = ["contention", "deadlock"];
const aboutWaiting = [
  "waiting",
  "outside_wait",
  "unknown_wait",
  "lock_contention",
  "gil",
  "fsync",
  "blocked_event_loop",
];
const aboutProcessors = ["ready", "processors"];
const always: Span = [-Infinity, Infinity];

// The id of the longest of those that end in the span, and the threads that have any.
function barsWhere(
  recording: Recording,
  threads: number[],
  kinds: BarKind[],
  passes: (label: number) => boolean,
  [start, end] = always,
): Evidence {
  const found: Evidence = { threads: [] };
  let most = -1;
  for (const thread of threads)
    for (const kind of kinds)
      recording.bars(thread, kind).forEach((bars, depth) => {
        for (let index = 0; index < bars.label.length; index++) {
          if (!passes(bars.label[index]) || bars.to[index] < start || bars.to[index] > end) continue;
          if (found.threads.at(-1) !== thread) found.threads.push(thread);
          const length = (bars.to[index] - bars.from[index]) / howMany(bars, index);
          if (length > most) [most, found.item] = [length, barId(thread, kind, depth, index)];
        }
      });
  return found;
}

// The longest wait for a lock that is held at the claim's line. A deadlock's is the last to end.
function ofLock(recording: Recording, threads: number[], { kind, file, line }: Claim): Evidence {
  const { labels } = recording.tables;
  const isIts = ({ use, site }: Label): boolean =>
    file === "" ? use === "hold" : site[0]?.[1] === file && site[0][2] === line;
  const names = new Set(labels.filter(isIts).map(({ text }) => text));
  const [isWait, isHold] = ["wait", "hold"].map((wanted) =>
    labels.map(({ use, text }) => use === wanted && names.has(text)),
  );
  let last = -Infinity;
  for (const { label, to } of kind === "deadlock" ? threads.flatMap((thread) => recording.bars(thread, "waits")) : [])
    for (let index = 0; index < label.length; index++) if (isWait[label[index]]) last = Math.max(last, to[index]);
  const waits = barsWhere(recording, threads, ["waits"], (label) => isWait[label], [last, Infinity]);
  const holds = barsWhere(recording, threads, ["holds"], (label) => isHold[label], [last, Infinity]);
  return { threads: [...new Set([...waits.threads, ...holds.threads])], item: waits.item };
}

function onPath({ path, tables: { explanation } }: Recording, claim: Claim, threads: number[]): Evidence | undefined {
  if (path === undefined || explanation === null) return undefined;
  const isIts = explanation.stretches.map(([row, thread]) => {
    const { kind, function: name } = explanation.rows[row];
    if (aboutProcessors.includes(claim.kind)) return kind === "ready";
    if (claim.pid !== null) return thread !== null && threads.includes(thread);
    return name === (claim.name || claim.function) && aboutWaiting.includes(claim.kind) === (kind !== "running");
  });
  const longest = largest(path.label.keys(), (i) => (isIts[path.label[i]] ? path.to[i] - path.from[i] : -Infinity));
  const index = claim.moment !== null ? barAt(path, claim.moment) : (longest ?? -1);
  if (index < 0) return undefined;
  const own = explanation.stretches.flatMap(([, thread], stretch) =>
    isIts[stretch] && thread !== null ? [thread] : [],
  );
  return { threads: [...new Set(own)], item: idOf("path", index) };
}

// The first cell of the heaviest run of them.
function heaviestRun(cells: Cells, under: Uint8Array, [start, end]: Span): Seen {
  let [best, most, first, sum] = [0, 0, 0, 0];
  for (let i = 0; i < cells.node.length; i++) {
    if (!under[cells.node[i]] || cells.to[i] < start || cells.from[i] > end) [first, sum] = [i + 1, 0];
    else if ((sum += cells.weight[i]) > most) [best, most] = [first, sum];
  }
  return { cells, index: best };
}

function ofCode(recording: Recording, threads: number[], claim: Claim, span = always): Evidence | undefined {
  const { nodes, places, functions, tables } = recording;
  const isNamed = functions.map(({ name }) => name !== "" && name === (claim.name || claim.function));
  const isAtLine = places.line.map((line, place) => {
    const routine = places.routine[place];
    const isInside = line === claim.line && line !== functions[routine].line;
    return Number(isNamed[routine] && isInside && tables.files[places.file[place]].path === claim.file);
  });
  const hasLine = isAtLine.includes(1);
  const under = nodesUnder(nodes.parent, (node) =>
    hasLine ? isAtLine[nodes.place[node]] === 1 : isNamed[nodes.routine[node]],
  );
  const kinds: TimeKind[] = aboutWaiting.includes(claim.kind) ? ["waiting", ...recording.kinds] : recording.kinds;
  for (const kind of kinds) {
    const times = threads.map((thread) => {
      let time = 0;
      visitCells(recording.cells(thread, kind), (node, weight) => (time += under[node] * weight), span);
      return { thread, time };
    });
    const top = largest(times, ({ time }) => time);
    if (top === undefined || top.time === 0) continue;
    const found = { threads: times.filter(({ time }) => time >= top.time / 100).map(({ thread }) => thread) };
    if (claim.moment !== null && claim.until === null && claim.name === "")
      return { ...found, item: itemAt(recording, top.thread, claim.moment + 1) };
    if (kind !== "processor" && kind !== "waiting")
      return {
        ...found,
        item: barsWhere(recording, found.threads, ["calls", "regions"], (label) => isNamed[label]).item,
      };
    const seen = heaviestRun(recording.cells(top.thread, kind) as Cells, under, span);
    return { ...found, item: boxAround(recording, top.thread, outermostUnder(recording, under, seen), -1, seen, seen) };
  }
  return undefined;
}

// What the claim's function did for longest during the request: wait, or run.
function ofRequest(recording: Recording, threads: number[], claim: Claim, span: Span): Evidence {
  const { label } = recording.functions.find(({ name }) => name === claim.function) ?? { label: claim.function };
  const isIts = recording.tables.labels.map(({ site }) => site[0]?.[0] === label);
  const found = [
    barsWhere(recording, threads, ["waits"], (one) => isIts[one], span),
    ofCode(recording, threads, claim, span),
  ];
  const lengthOf = (evidence?: Evidence): number => {
    const [from, to] = itemOf(recording, evidence?.item)?.span ?? [0, -Infinity];
    return Math.min(to, span[1]) - Math.max(from, span[0]);
  };
  return largest(found, lengthOf) ?? onPath(recording, claim, threads) ?? { threads: [] };
}

export function evidenceOf(recording: Recording, claim: Claim): Evidence {
  const threads = recording.listedThreads().filter((thread) => {
    const { rank, pid } = recording.tables.threads[thread];
    return (claim.rank === null || claim.rank === rank) && (claim.pid === null || claim.pid === pid);
  });
  if (aboutLocks.includes(claim.kind)) return ofLock(recording, threads, claim);
  if (claim.moment !== null && claim.until !== null)
    return ofRequest(recording, threads, claim, [claim.moment, claim.until]);
  const isOfPath = /^(what_if|critical_|outside_wait|unknown_wait|ready|processors)/.test(claim.kind);
  return (
    (isOfPath ? onPath(recording, claim, threads) : undefined) ??
    ofCode(recording, threads, claim) ?? { threads: claim.rank !== null || claim.pid !== null ? threads : [] }
  );
}
