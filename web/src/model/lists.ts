// The first index at which `sorted` is above `value`.
export function firstAbove(sorted: ArrayLike<number>, value: number, low = 0): number {
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function entry<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

// The first of those that score most.
export function largest<Value>(values: Iterable<Value>, score: (value: Value) => number): Value | undefined {
  let found: Value | undefined;
  let most = -Infinity;
  for (const value of values) {
    const own = score(value);
    if (own > most) [found, most] = [value, own];
  }
  return found;
}

// Works out its answer again only when `key` gives another.
export function memo<Value>(): (key: string, work: () => Value) => Value {
  let known: { key: string; value: Value } | undefined;
  return (key, work) => (known?.key === key ? known : (known = { key, value: work() })).value;
}
