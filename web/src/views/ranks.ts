// A job's ranks: when each was in MPI, and who sent to whom.
import { edgeKinds, type Recording } from "../data/recording";
import { idOf } from "../items/item";
import { goingTo, itemOf, zoomAround } from "../items/items";
import { itemAt } from "../items/moments";
import { largest, memo } from "../model/lists";
import { lanesOf, leaderOf, lifeOf, nodesInMpi, ranksOf, trafficOf, type Rank } from "../model/ranks";
import { selectedRange, threadsText } from "../model/selection";
import { get, getSpan, set, type Span } from "../model/state";
import { fill, make, notice, type View } from "../ui/dom";
import { bytes, count, moment, percent } from "../ui/format";
import { HeatMap, type Grid } from "../ui/heat_map";

const columns = 300;
const mostGroups = 500;

// These two run for every cell of a redraw. They are small and see only numbers, so a browser compiles them at once.
function spread(row: Float32Array, from: number, to: number, height: number): void {
  for (let column = Math.max(0, Math.floor(from)); column < to && column < columns; column++)
    row[column] += height * (Math.min(to, column + 1) - Math.max(from, column));
}

function divide(row: Float32Array, by: Float32Array): void {
  for (let column = 0; column < columns; column++) row[column] = Math.min(1, row[column] / by[column]);
}

function timeGrid(recording: Recording, ranks: Rank[]): Grid {
  const [start, end] = getSpan("range") ?? [recording.start, recording.end];
  const scale = columns / (end - start);
  const under = nodesInMpi(recording);
  const leaders = ranks.map((rank) => leaderOf(recording, rank));
  const values = new Float32Array(columns * ranks.length);
  const spanOf = (column: number): Span => [start + column / scale, start + (column + 1) / scale];
  const alive = new Float32Array(columns);
  leaders.forEach((thread, row) => {
    const inMpi = values.subarray(row * columns, (row + 1) * columns);
    for (const cells of lanesOf(recording, thread))
      for (let i = 0; cells !== undefined && cells.from[i] < end; i++) {
        const from = cells.from[i] - start;
        const to = cells.to[i] - start;
        if (under[cells.node[i]]) spread(inMpi, from * scale, to * scale, cells.weight[i] / (to - from || 1));
      }
    const [born, ended] = lifeOf(recording, thread);
    spread(alive.fill(0), (born - start) * scale, (ended - start) * scale, 1);
    divide(inMpi, alive);
  });
  return {
    ...{ columns, values },
    rows: ranks.length,
    rowHeight: Math.max(1, Math.min(20, Math.floor(500 / ranks.length))),
    isSquare: false,
    rowTitle: (row) => `rank ${ranks[row].number}`,
    columnTitle: (column) => moment(spanOf(column)[0], 10 / scale),
    describe(column, row) {
      const share = values[row * columns + column];
      return [
        `rank ${ranks[row].number}`,
        `at ${moment(spanOf(column)[0], 1 / scale)}`,
        Number.isNaN(share) ? "nothing recorded" : `${percent(share, 1)} in MPI`,
      ];
    },
    open(column, row) {
      const span = spanOf(column);
      const item = itemAt(recording, leaders[row], (span[0] + span[1]) / 2) ?? "";
      const threads = item === "" ? threadsText(recording, ranks[row].threads) : get("threads");
      set({ view: "timeline", zoom: zoomAround(recording, span, 10), item, threads });
    },
  };
}

// Very many ranks go in groups, so that each cell has a pixel.
function trafficGrid(recording: Recording): Grid | undefined {
  const traffic = trafficOf(recording).filter(({ count: many }) => many > 0);
  if (traffic.length === 0) return undefined;
  const { threads } = recording.tables;
  const size = 1 + threads.reduce((most, { rank }) => Math.max(most, rank ?? 0), 0);
  const width = Math.ceil(size / mostGroups);
  const groups = Math.ceil(size / width);
  const groupOf = (rank: number | null): number => Math.floor((rank ?? 0) / width);
  const [sizes, counts] = [new Float64Array(groups * groups), new Float64Array(groups * groups)];
  for (const { from, to, weight, count: many } of traffic) {
    sizes[groupOf(from) * groups + groupOf(to)] += weight;
    counts[groupOf(from) * groups + groupOf(to)] += many;
  }
  const most = sizes.reduce((a, b) => Math.max(a, b), 1);
  const values = new Float32Array(sizes.length);
  for (let cell = 0; cell < values.length; cell++)
    values[cell] = counts[cell] > 0 ? 0.15 + 0.85 * Math.sqrt(sizes[cell] / most) : NaN;
  const titleOf = (group: number): string =>
    width === 1 ? String(group) : `${group * width}–${Math.min(size, (group + 1) * width) - 1}`;
  return {
    values,
    columns: groups,
    rows: groups,
    rowHeight: Math.max(1, Math.min(40, Math.floor(500 / groups))),
    isSquare: true,
    rowTitle: (group) => `from ${group * width}`,
    columnTitle: (group) => String(group * width),
    describe: (to, from) => [
      `from ${titleOf(from)} to ${titleOf(to)}`,
      `${bytes(sizes[from * groups + to])} in ${count(counts[from * groups + to])} messages`,
    ],
    // Its longest wait, or else just the two ends.
    open(to, from) {
      const { edges } = recording;
      const [start, end] = selectedRange();
      const isIts = (edge: number): boolean =>
        groupOf(threads[edges.from[edge]].rank) === from &&
        groupOf(threads[edges.to[edge]].rank) === to &&
        edgeKinds[edges.kind[edge]] === "message" &&
        edges.sent[edge] >= start &&
        edges.sent[edge] < end;
      const edge = largest(edges.kind.keys(), (one) => (isIts(one) ? edges.waited[one] : -Infinity));
      const item = edge === undefined ? undefined : itemOf(recording, idOf("edge", edge));
      const ends = recording.listedThreads().filter((thread) => [from, to].includes(groupOf(threads[thread].rank)));
      set(item ? goingTo(recording, item) : { view: "timeline", item: "", threads: threadsText(recording, ends) });
    },
  };
}

export function ranksView(recording: Recording): View {
  const [times, traffic] = [
    new HeatMap("Time in MPI, by rank and moment"),
    new HeatMap("Bytes sent, by sender and receiver"),
  ];
  const [timesNote, trafficNote] = [notice(), notice()];
  const grids = memo<(Grid | undefined)[]>();
  return {
    element: make(
      "div",
      "ranks",
      make("section", "", make("h2", "", "When each rank was in MPI"), timesNote, times.element),
      make("section", "", make("h2", "", "Who sends to whom"), trafficNote, traffic.element),
    ),
    update() {
      const [ofTimes, ofTraffic] = grids(`${get("range")} ${get("threads")}`, () => {
        const ranks = ranksOf(recording);
        return [ranks.length > 0 ? timeGrid(recording, ranks) : undefined, trafficGrid(recording)];
      });
      fill(
        timesNote,
        ofTimes
          ? "The stronger the colour, the more of the time is in MPI. A faint row among strong ones is a rank that the others wait for."
          : "No rank is selected.",
      );
      fill(
        trafficNote,
        ofTraffic
          ? "Each row is a sender, and each column a receiver. The stronger the colour, the more bytes. Collectives, puts and gets are not in it."
          : recording.kinds.includes("traced")
            ? "The selection has no messages from one rank to another."
            : "Only fulcrum trace records messages.",
      );
      [times.element.hidden, traffic.element.hidden] = [!ofTimes, !ofTraffic];
      if (ofTimes) times.show(ofTimes);
      if (ofTraffic) traffic.show(ofTraffic);
    },
  };
}
