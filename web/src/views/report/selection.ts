// The report's tables for the selected range and threads.
import type { Recording, TallyKind, TimeKind } from "../../data/recording";
import type { Label } from "../../data/tables";
import { frameOf } from "../../items/item";
import { entry, firstAbove } from "../../model/lists";
import { lanesOf, leaderOf, lifeOf, nodesInMpi, overlapOf, ranksOf } from "../../model/ranks";
import { selectedRange, selectedThreads } from "../../model/selection";
import { get } from "../../model/state";
import { sumTally, visitCells, type Amount } from "../../model/tallies";
import { totalsOf, type LineTimes } from "../../model/totals";
import type { Child } from "../../ui/dom";
import { bytes, count, duration } from "../../ui/format";
import type { Column } from "../../ui/table";
import type { FunctionRow } from "../parts";
import { callSection } from "./calls";
import { figure, section, where, words } from "./columns";

type Tallied = [subject: number, amount: Amount];

function tallied(recording: Recording, kind: TallyKind, threads?: number[]): Tallied[] {
  return [...sumTally(recording, kind, threads)].filter(([, { weight, count: many }]) => weight + many > 0);
}

const weightOf = ([, { weight }]: Tallied): number => weight;
const countOf = ([, amount]: Tallied): number => amount.count;

function pathSection(recording: Recording): Child {
  const rows = recording.tables.explanation?.rows ?? [];
  const named = where<Tallied>("Function", ([row]) => [rows[row].text, rows[row].file, rows[row].line]);
  // One more than there are has what is in no thread, such as a device's work.
  const threads =
    get("threads") === "" ? [...recording.tables.threads.keys(), recording.tables.threads.length] : undefined;
  return section("Critical path", [figure("Time", weightOf, duration), named], tallied(recording, "path", threads));
}

function rankSection(recording: Recording): Child {
  const under = nodesInMpi(recording);
  const rows = ranksOf(recording).map((rank) => {
    const row = { number: rank.number, inMpi: 0, outside: 0, messages: 0, sent: 0 };
    const leader = leaderOf(recording, rank);
    for (const cells of lanesOf(recording, leader))
      visitCells(cells, (node, time) => (row.inMpi += under[node] * time));
    row.outside = Math.max(0, overlapOf(lifeOf(recording, leader), selectedRange()) - row.inMpi);
    for (const amount of sumTally(recording, "sent", rank.threads).values())
      [row.messages, row.sent] = [row.messages + amount.count, row.sent + amount.weight];
    return row;
  });
  return section<(typeof rows)[0]>(
    "Ranks",
    [
      figure("Outside MPI", ({ outside }) => outside, duration),
      figure("In MPI", ({ inMpi }) => inMpi, duration),
      figure("Messages", ({ messages }) => messages || NaN, count),
      figure("Sent", ({ sent }) => sent || NaN, bytes),
      words("Rank", ({ number }) => String(number)),
    ],
    rows,
  );
}

function labelSections(recording: Recording): Child[] {
  const { labels } = recording.tables;
  const spans = tallied(recording, "spans");
  const sizes = sumTally(recording, "transferred");
  const site = where<Tallied>("Where", ([label]) => labels[label].site[0]);
  const ofUse = (use: Label["use"], title: string, ...more: Column<Tallied>[]): Child =>
    section<Tallied>(
      title,
      [
        figure("Time", weightOf, duration),
        figure("Count", countOf, count),
        ...more,
        words("What", ([label]) => labels[label].text),
        site,
      ],
      spans.filter(([label]) => labels[label].use === use),
    );
  return [
    ofUse("wait", "Waits for locks and other threads"),
    ofUse("hold", "Locks held"),
    ofUse(
      "io",
      "Files and sockets",
      figure("Size", ([label]) => sizes.get(label)?.weight ?? NaN, bytes),
    ),
    section(
      "Memory taken",
      [figure("Size", weightOf, bytes), figure("Blocks", countOf, count), site],
      tallied(recording, "allocated"),
    ),
  ];
}

function sampleSections(recording: Recording): Child[] {
  const running = totalsOf(recording, "processor");
  const waiting = totalsOf(recording, "waiting");
  const { functions, tables } = recording;
  const line = where<LineTimes>("Line", (row) => [functions[row.routine].label, tables.files[row.file].path, row.line]);
  const ownLines = (rows: LineTimes[]): LineTimes[] =>
    rows.filter(({ own, file }) => own > 0 && tables.files[file].own);
  return [
    section<FunctionRow>(
      "Hottest functions",
      [
        figure("Self", ([, { self }]) => self, duration),
        figure("Total", ([, { total }]) => total, duration),
        where("Function", ([id]) => frameOf(recording, id)),
      ],
      [...running.functions()].filter(([, { self }]) => self > 0),
    ),
    section(
      "Hottest lines, with the library code that they call",
      [figure("Own", ({ own }: LineTimes) => own, duration), line],
      ownLines(running.lines()),
    ),
    section(
      "Where threads waited",
      [figure("Time", ({ own }: LineTimes) => own, duration), line],
      ownLines(waiting.lines()),
    ),
  ];
}

function threadSection(recording: Recording): Child {
  const titles: [TimeKind, string][] = [
    ["traced", "Traced"],
    ["device", "On the device"],
    ["processor", "Running"],
    ["waiting", "Waiting"],
  ];
  const kinds = titles.filter(([kind]) => recording.kinds.includes(kind));
  const rows = selectedThreads(recording).map((thread) => {
    const times = kinds.map(() => 0);
    kinds.forEach(([kind], index) => visitCells(recording.cells(thread, kind), (_, time) => (times[index] += time)));
    return { thread, times };
  });
  type Row = (typeof rows)[0];
  return section<Row>(
    "Threads",
    [
      ...kinds.map(([, title], index) => figure<Row>(title, ({ times }) => times[index], duration)),
      words("Thread", ({ thread }) => recording.threadTitle(thread)),
    ],
    rows.filter(({ times }) => times.some((time) => time > 0)),
  );
}

function markSection(recording: Recording): Child {
  const [start, end] = selectedRange();
  const counts = new Map<number, [number, number]>();
  for (const thread of selectedThreads(recording))
    for (const { from, label, count: many } of recording.bars(thread, "marks"))
      for (let i = firstAbove(from, start - 1); from[i] < end; i++)
        entry(counts, label[i], () => [label[i], 0])[1] += Math.floor(many[i] / 2);
  return section<[number, number]>(
    "Marks",
    [figure("Count", ([, many]) => many, count), words("Name", ([label]) => recording.tables.labels[label].text)],
    [...counts.values()],
  );
}

function counterSection(recording: Recording): Child {
  const [start, end] = selectedRange();
  const pids = new Set([0, ...selectedThreads(recording).map((thread) => recording.tables.threads[thread].pid)]);
  const rows = recording.tables.counters.flatMap(({ pid, name, points }) => {
    const own = pids.has(pid) ? points.filter(([time]) => time >= start && time <= end) : [];
    if (own.length === 0) return [];
    const least = own.reduce((found, point) => Math.min(found, point[2]), Infinity);
    const most = own.reduce((found, point) => Math.max(found, point[3]), -Infinity);
    return [{ name: pid === 0 ? name : `${name}, in ${pid}`, least, most, last: own[own.length - 1][1] }];
  });
  type Row = (typeof rows)[0];
  const value = (title: string, field: "least" | "most" | "last"): Column<Row> =>
    figure(
      title,
      (row) => row[field],
      (one) => one.toLocaleString("en"),
    );
  return section<Row>(
    "Counters and metrics",
    [words("Name", ({ name }) => name), value("Least", "least"), value("Most", "most"), value("Last", "last")],
    rows,
  );
}

export function selectionSections(recording: Recording): Child[] {
  return [
    pathSection(recording),
    rankSection(recording),
    callSection(recording, "device", "Kernels and copies"),
    callSection(recording, "regions", "Regions"),
    callSection(recording, "traced", "Functions, by elapsed time of their own"),
    ...labelSections(recording),
    markSection(recording),
    ...sampleSections(recording),
    threadSection(recording),
    counterSection(recording),
  ].filter(Boolean);
}
