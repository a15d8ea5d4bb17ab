// An arrow: a wake, a message or a launch.
import { edgeKinds, type Recording } from "../data/recording";
import type { Frame } from "../data/tables";
import type { Span } from "../model/state";
import { bytes, count } from "../ui/format";
import { frameText, idOf, seek, whenOf, type Item, type Relation } from "./item";
import { holdEndingAt, isOwn, itemAt, stackAt } from "./moments";

const mostListed = 4;

// An unlock has no site of its own.
export function sendersStack(recording: Recording, edge: number): Frame[] {
  const { from, sent, site } = recording.edges;
  const own = recording.tables.labels[site[edge]].site;
  return stackAt(
    recording,
    from[edge],
    sent[edge],
    own.length > 0 ? own : holdEndingAt(recording, from[edge], sent[edge])?.site,
  );
}

// "worker 4711 in finish (queue.cpp:31)"
function senderText(recording: Recording, edge: number): string {
  const { from } = recording.edges;
  const stack = sendersStack(recording, edge);
  const frame =
    edgeKinds[recording.edges.kind[edge]] === "message"
      ? stack[0]
      : (stack.find((one) => isOwn(recording, one)) ?? stack[0]);
  return recording.threadTitle(from[edge]) + (frame ? ` in ${frameText(frame)}` : "");
}

function senderOf(recording: Recording, edge: number, title: string): Relation {
  const { from, sent } = recording.edges;
  return {
    title,
    text: senderText(recording, edge),
    id: itemAt(recording, from[edge], sent[edge]) ?? idOf("edge", edge),
  };
}

// The edge that let a wait end, or that a device's work came by.
export function edgeInto({ edges: { to, arrived } }: Recording, thread: number, time: number): number | undefined {
  return seek(-1, 1, to.length, (edge) => arrived[edge] === time && to[edge] === thread);
}

export function causeOf(recording: Recording, edge: number): Relation[] {
  const isLaunch = edgeKinds[recording.edges.kind[edge]] === "launch";
  return [
    senderOf(recording, edge, isLaunch ? "Launched by" : "Ended by"),
    {
      title: "Arrow",
      text: whenOf([recording.edges.sent[edge], recording.edges.arrived[edge]]),
      id: idOf("edge", edge),
    },
  ];
}

// The messages and launches of a call that has no callees.
export function edgesOfCall(recording: Recording, thread: number, [start, end]: Span): Relation[] {
  const { kind, from, to, sent, arrived } = recording.edges;
  const leaves = (edge: number): boolean => from[edge] === thread && sent[edge] >= start && sent[edge] < end;
  const comes = (edge: number): boolean => to[edge] === thread && arrived[edge] > start && arrived[edge] <= end;
  const own: number[] = [];
  for (let edge = 0; edge < kind.length; edge++)
    if ((leaves(edge) || comes(edge)) && edgeKinds[kind[edge]] !== "wake") own.push(edge);
  // The last message to come is the one that the call waited for.
  own.sort((a, b) => Number(comes(b)) - Number(comes(a)) || (comes(a) ? sent[b] - sent[a] : a - b));
  const listed = own.slice(0, mostListed).map((edge): Relation => {
    const size = edgeKinds[kind[edge]] === "message" ? `${bytes(recording.edges.bytes[edge])} ` : "";
    return {
      title: !leaves(edge) ? "Receives" : size === "" ? "Launches" : "Sends",
      text: leaves(edge)
        ? `${size}to ${recording.threadTitle(to[edge])}`
        : `${size}from ${senderText(recording, edge)}`,
      id: idOf("edge", edge),
    };
  });
  return own.length > mostListed
    ? [...listed, { title: "And", text: `${count(own.length - mostListed)} more` }]
    : listed;
}

export function describeEdge(recording: Recording, id: string, [edge]: number[]): Item | undefined {
  const { kind, from, to, sent, arrived } = recording.edges;
  if (!(edge in kind)) return undefined;
  const noun = edgeKinds[kind[edge]];
  const span: Span = [sent[edge], arrived[edge]];
  const size = recording.edges.bytes[edge];
  return {
    ...{ id, noun, span },
    title: `${recording.threadTitle(from[edge])} → ${recording.threadTitle(to[edge])}`,
    track: `thread ${to[edge]}`,
    thread: to[edge],
    times: [whenOf(span)],
    values: noun === "message" || size > 0 ? [`size = ${bytes(size)}`] : [],
    stack: () => sendersStack(recording, edge),
    relations: () => [
      senderOf(recording, edge, "From"),
      {
        title: "To",
        text: recording.threadTitle(to[edge]),
        id: itemAt(recording, to[edge], arrived[edge] + (noun === "message" ? -1 : 1)),
      },
    ],
    neighbour(direction) {
      const isLike = (one: number): boolean =>
        kind[one] === kind[edge] && from[one] === from[edge] && to[one] === to[edge];
      const next = seek(edge, direction, kind.length, isLike);
      return next === undefined ? undefined : idOf("edge", next);
    },
  };
}
