// Each progress point has a ranking of its own, and one more if it has a latency.
import type { Opportunity } from "../data/summary";
import { get } from "../model/state";
import { choice, type Child } from "../ui/dom";

function goalOf({ kind, progress_point: name }: Opportunity): string {
  return kind === "end_to_end" ? "Time of a whole run" : `${kind === "latency" ? "Latency" : "Throughput"} of ${name}`;
}

function goalsIn(causal: Opportunity[]): string[] {
  return [...new Set(causal.map(goalOf))];
}

export function goalChoice(causal: Opportunity[]): Child {
  return (
    causal.length > 0 &&
    choice(
      "goal",
      goalsIn(causal).map((goal, index) => [String(index), goal]),
    )
  );
}

export function rankingOf(causal: Opportunity[]): Opportunity[] {
  const goals = goalsIn(causal);
  return causal.filter((found) => goalOf(found) === (goals[Number(get("goal"))] ?? goals[0]));
}
