// All that the reader has chosen. It is kept in the URL's fragment, so a link or a reload shows the same view.

export type Key =
  | "view"
  | "range"
  | "threads"
  | "search"
  | "time"
  | "direction"
  | "focus"
  | "function"
  | "sort"
  | "file"
  | "line"
  | "zoom"
  | "folded"
  | "goal"
  | "transforms"
  | "row"
  | "opened"
  | "item"
  | "top"
  | "metrics"
  | "faster"
  | "processors"
  | "theme";
export type Changes = Partial<Record<Key, string>>;
export type Span = readonly [from: number, to: number];

let values = new URLSearchParams(location.hash.slice(1));
let pendingWrite = 0;
// A run of changes to one of these, as by typing or dragging, is one step of the history. So is all that a held key does.
const gestures = ["zoom", "search", "row", "faster", "processors"];
let gesture = { key: "", at: 0 };
let isKeyHeld = false;
const listeners: (() => void)[] = [];

function notify(): void {
  for (const listener of listeners) listener();
}

addEventListener("hashchange", () => {
  clearTimeout(pendingWrite);
  gesture.key = "";
  values = new URLSearchParams(location.hash.slice(1));
  notify();
});

addEventListener("keydown", ({ repeat }) => (isKeyHeld = repeat), true);
for (const end of ["keyup", "pointerdown"]) addEventListener(end, () => (isKeyHeld = false), true);

function fragment(of: URLSearchParams): string {
  return "#" + of.toString();
}

function changed(changes: Changes): URLSearchParams {
  const next = new URLSearchParams(values);
  for (const [key, value] of Object.entries(changes)) {
    if (value === "") next.delete(key);
    else next.set(key, value);
  }
  return next;
}

export function onChange(listener: () => void): void {
  listeners.push(listener);
}

// "" if it is not set.
export function get(key: Key): string {
  return values.get(key) ?? "";
}

// Changes the address but not the history or the views. Browsers refuse more than a few writes a second.
export function remember(changes: Changes): void {
  values = changed(changes);
  clearTimeout(pendingWrite);
  pendingWrite = window.setTimeout(() => history.replaceState(null, "", fragment(values)), 150);
}

export function set(changes: Changes): void {
  const keys = (Object.keys(changes) as Key[]).filter((key) => changes[key] !== get(key));
  const key = keys.length === 1 && gestures.includes(keys[0]) ? keys[0] : "";
  if (keys.length === 0 || isKeyHeld || (key !== "" && key === gesture.key && performance.now() < gesture.at + 1000)) {
    remember(changes);
  } else {
    clearTimeout(pendingWrite);
    if (location.hash.slice(1) !== values.toString()) history.replaceState(null, "", fragment(values));
    history.pushState(null, "", fragment((values = changed(changes))));
  }
  if (keys.length > 0) gesture = { key, at: performance.now() };
  notify();
}

export function addressWith(changes: Changes): string {
  return fragment(changed(changes));
}

export function getNumbers(key: Key): number[] {
  return get(key) === "" ? [] : get(key).split("_").map(Number).filter(Number.isFinite);
}

export function getSpan(key: Key): Span | undefined {
  const [from, to] = getNumbers(key);
  return from < to ? [from, to] : undefined;
}

export function numbersText(numbers: readonly number[]): string {
  return numbers.map(Math.round).join("_");
}

export function matchesSearch(...texts: string[]): boolean {
  const wanted = get("search").toLowerCase();
  return texts.some((text) => text.toLowerCase().includes(wanted));
}

// The list with `number` added, or taken out if it is there.
export function toggled(key: Key, number: number): string {
  const all = getNumbers(key);
  return numbersText(all.includes(number) ? all.filter((one) => one !== number) : [...all, number]);
}
