// The scenario as the state holds it.
import type { Recording } from "../../data/recording";
import type { Claim } from "../../data/summary";
import type { ReplayTables } from "../../data/tables";
import { getNumbers, numbersText, type Changes } from "../../model/state";
import type { Scenario } from "../../replay/predict";

export function chosenScenario({ functions, processors }: ReplayTables): Scenario {
  const numbers = getNumbers("faster");
  const faster = new Map<number, number>();
  for (let i = 0; i + 1 < numbers.length; i += 2)
    if (numbers[i] in functions && numbers[i + 1] > 0) faster.set(numbers[i], Math.min(numbers[i + 1], 100));
  return { faster, processors: Math.max(1, Math.round(getNumbers("processors")[0] ?? processors)) };
}

export function fasterText(faster: Map<number, number>): string {
  return numbersText([...faster].filter(([, percent]) => percent > 0).flat());
}

// The change that a claim predicts, if it is a prediction.
export function scenarioOf(recording: Recording, claim: Claim): Changes | undefined {
  const replay = recording.tables.explanation?.replay;
  if (!replay || !["what_if", "what_if_pair", "processors"].includes(claim.kind)) return undefined;
  const halved = replay.functions.flatMap(({ name }, id): [number, number][] =>
    name !== "" && [claim.function, claim.name].includes(name) ? [[id, 50]] : [],
  );
  const processors = claim.kind === "processors" ? String(2 * replay.processors) : "";
  return { view: "what-if", search: "", faster: fasterText(new Map(halved)), processors };
}
