// The gain from a change, with its interval and its path. It follows src/analysis/explain/what_ifs.cpp.
import type { Model } from "../data/model";
import { entry } from "../model/lists";
import { Replay, strict, usual, type Conditions } from "./replay";

export interface Scenario {
  faster: Map<number, number>; // Percent less time, by function.
  processors: number;
}

export interface Prediction {
  gain: number; // In percent, like the next.
  interval?: [low: number, high: number];
  shares: [named: number, percent: number][]; // Of the new path, largest first.
  // The new path, in equal slices of time up to `length`: the lane and the function that have most of each.
  slices: { lane: number; named: number }[];
  length: number;
}

export const sliceCount = 1200;
const turnsAtOnce = 20_000;
const { fround } = Math;

// By code. Floats are rounded as the report's are, since the order of two events may hang on it.
function factorsOf({ codes, functions }: Model, { faster }: Scenario): Float32Array {
  const factors = new Float32Array(codes.length).fill(1);
  for (const [routine, percent] of faster) {
    // Functions that the linker has folded into one go by any of their names.
    const wanted = functions[routine].name;
    const matches = functions.map(({ name }) => name === wanted || name.split(" | ").includes(wanted));
    const isChosen = new Uint8Array(codes.length);
    for (let code = 1; code < codes.length; code++) {
      isChosen[code] = isChosen[codes[code][0]] || Number(matches[codes[code][1]]);
      if (isChosen[code]) factors[code] *= fround(1 - percent / 100);
    }
  }
  return factors;
}

function byMix({ samples, firstPart, partCodes, partShares }: Model, factors: Float32Array): Float32Array {
  const found = new Float32Array(samples.length).fill(1);
  for (let mix = 0; mix < found.length; mix++) {
    for (let part = firstPart[mix]; part < firstPart[mix + 1]; part++)
      found[mix] -= fround(partShares[part] * fround(1 - factors[partCodes[part]]));
    found[mix] = Math.max(found[mix], 0);
  }
  return found;
}

function samplingError(model: Model, factors: Float32Array, ofMixes: Float32Array): number {
  const { samples, processorTime, firstPart, partCodes, partShares } = model;
  let [saved, variance] = [0, 0];
  ofMixes.forEach((factor, mix) => {
    saved += processorTime[mix] * (1 - factor);
    if (samples[mix] === 0 || factor === 1) return;
    let spread = 0;
    for (let part = firstPart[mix]; part < firstPart[mix + 1]; part++)
      spread += partShares[part] * (factors[partCodes[part]] - factor) ** 2;
    spread = Math.max(spread, (1 - factor) ** 2 / (samples[mix] + 1));
    variance += (processorTime[mix] ** 2 * spread) / samples[mix];
  });
  return saved > 0 ? Math.min(Math.sqrt(variance) / saved, 1) : 0;
}

function pathOf(model: Model, replay: Replay): Pick<Prediction, "shares" | "slices"> {
  const { codes, firstPart, partCodes, partShares } = model;
  const times = new Float64Array(model.samples.length);
  const scale = sliceCount / Math.max(replay.now, 1);
  const best = Array.from({ length: sliceCount }, () => ({ lane: -1, mix: 0, length: 0 }));
  replay.walkPath((lane, mix, from, to, time) => {
    times[mix] += time;
    for (let slice = Math.floor(from * scale); slice < Math.min(to * scale, sliceCount); slice++) {
      const length = Math.min(to * scale, slice + 1) - Math.max(from * scale, slice);
      if (length > best[slice].length) best[slice] = { lane, mix, length };
    }
  });
  const total = times.reduce((a, b) => a + b, 0);
  const byName = new Map<number, [number, number]>();
  times.forEach((time, mix) => {
    for (let part = firstPart[mix]; time > 0 && part < firstPart[mix + 1]; part++) {
      const named = codes[partCodes[part]][2];
      entry(byName, named, () => [named, 0])[1] += (100 * time * partShares[part]) / total;
    }
  });
  const mainOf = (mix: number): number => {
    const shares = partShares.subarray(firstPart[mix], firstPart[mix + 1]);
    return codes[partCodes[firstPart[mix] + shares.indexOf(Math.max(...shares))]][2];
  };
  return {
    shares: [...byName.values()].sort(
      (a, b) => b[1] - a[1] || (model.functions[a[0]].name < model.functions[b[0]].name ? -1 : 1),
    ),
    slices: best.map(({ lane, mix }) => ({ lane, named: mainOf(mix) })),
  };
}

// It yields often, so that a long replay can be left. The prediction comes twice, the second time with its interval.
export function* predict(model: Model, scenario: Scenario): Generator<Prediction | undefined, void> {
  const factors = factorsOf(model, scenario);
  const { processors } = scenario;
  const plain: Conditions = {
    factors: byMix(model, factors),
    processors,
    reading: usual,
    unknownFactor: 1,
    isAlone: false,
  };
  const replay = new Replay(model, plain, true);
  while (!replay.run(turnsAtOnce)) yield;
  const gain = 100 * (1 - replay.now / model.lengths[0]);
  const found: Prediction = { gain, length: replay.now, ...pathOf(model, replay) };
  yield found;

  const best = factors.reduce((a, b) => Math.min(a, b)) * Math.min(1, model.processors / processors);
  const others: [applies: boolean, Partial<Conditions>, unchanged: number][] = [
    [model.hasTwoReadings, { reading: strict }, model.lengths[1]],
    [model.wasDisplaced, { isAlone: true }, model.lengths[2]],
    [model.hasUnknownWaits, { unknownFactor: best }, model.lengths[0]],
  ];
  const gains = [gain];
  for (const [, change, unchanged] of others.filter(([applies]) => applies)) {
    const other = new Replay(model, { ...plain, ...change });
    while (!other.run(turnsAtOnce)) yield;
    gains.push(100 * (1 - other.now / unchanged));
  }
  const ofMethod = processors !== model.processors ? 0.1 : 0.04;
  const margin = Math.hypot(
    model.misfit,
    0.5,
    gain * ofMethod,
    gain * 2 * samplingError(model, factors, plain.factors),
  );
  yield { ...found, interval: [Math.min(...gains) - margin, Math.min(Math.max(...gains) + margin, 100)] };
}
