// The reader's changes to the call paths, each about one function. They apply in the order in which they were made.
import { linked, type Nodes, type Recording } from "../data/recording";
import { get, type Changes } from "./state";
import { nodesUnder } from "./tallies";

export const transformKinds = ["focus", "merge", "hide"] as const;

export interface Transform {
  kind: (typeof transformKinds)[number];
  routine: number;
}

export function transformsOf(recording: Recording): Transform[] {
  return get("transforms")
    .split("_")
    .flatMap((text) => {
      const kind = transformKinds.find((one) => text.startsWith(one));
      const routine = Number(text.slice(kind?.length));
      return kind !== undefined && routine in recording.functions ? [{ kind, routine }] : [];
    });
}

// Paths to boxes and rows mean nothing in another tree.
export function withTransforms(transforms: Transform[]): Changes {
  return {
    transforms: transforms.map(({ kind, routine }) => kind + routine).join("_"),
    focus: "",
    row: "",
    opened: "",
  };
}

// Nodes keep their numbers, and those that go are left with no time. It changes `self` and `calls`.
export function transform(nodes: Nodes, transforms: Transform[], self: Float64Array, calls: Float64Array): Nodes {
  if (transforms.length === 0) return nodes;
  const parent = nodes.parent.slice();
  for (const { kind, routine } of transforms) {
    const isIt = (node: number): boolean => nodes.routine[node] === routine && node !== 0;
    const under = nodesUnder(parent, isIt);
    for (let node = 1; node < parent.length; node++) {
      if (kind === "merge" && isIt(parent[node])) parent[node] = parent[parent[node]];
      if (kind === "merge" && isIt(node)) self[parent[node]] += self[node];
      if (kind === "focus" && under[node] && !under[parent[node]]) parent[node] = 0;
      const goes = kind === "merge" ? isIt(node) : kind === "hide" ? under[node] : !under[node];
      if (goes) self[node] = calls[node] = 0;
    }
    if (kind === "focus") self[0] = 0;
  }
  return linked({ ...nodes, parent });
}
