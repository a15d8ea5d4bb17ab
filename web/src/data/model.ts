// An explained run as operations that can be replayed. src/present/web/explanation_data.cpp has the order.
import type { Detail } from "./detail";
import type { ReplayTables } from "./tables";

export interface Model extends ReplayTables {
  // By operation. The times are the values again, read as floats.
  traits: Uint32Array;
  subjects: Uint32Array;
  values: Uint32Array;
  times: Float32Array;
  starts: Uint32Array; // By lane.
  pools: Uint32Array[];
  // By mix. The parts of one end where those of the next begin.
  samples: Uint32Array;
  processorTime: Float64Array;
  firstPart: Uint32Array;
  // By part.
  partCodes: Uint32Array;
  partShares: Float32Array;
}

export function readModel(tables: ReplayTables, detail: Detail): Model {
  const operations = detail.next();
  const [traits, subjects, values] = Array.from({ length: 3 }, () => detail.indexes(operations));
  const starts = detail.indexes(tables.lanes.length);
  const pools = Array.from({ length: detail.next() }, () => detail.indexes(detail.next()));
  const mixes = detail.next();
  const [samples, processorTime] = [detail.indexes(mixes), detail.numbers(mixes)];
  const firstPart = new Uint32Array(mixes + 1);
  for (let mix = 0; mix < mixes; mix++) firstPart[mix + 1] = firstPart[mix] + detail.next();
  return {
    ...tables,
    ...{ traits, subjects, values, times: new Float32Array(values.buffer), starts, pools },
    ...{ samples, processorTime, firstPart },
    partCodes: detail.indexes(firstPart[mixes]),
    partShares: new Float32Array(detail.indexes(firstPart[mixes]).buffer),
  };
}
