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
  | "theme";
export type Span = readonly [from: number, to: number];

let values = new URLSearchParams(location.hash.slice(1));
let pendingWrite = 0;
const listeners: (() => void)[] = [];

function notify(): void {
  for (const listener of listeners) listener();
}

addEventListener("hashchange", () => {
  clearTimeout(pendingWrite);
  values = new URLSearchParams(location.hash.slice(1));
  notify();
});

function fragment(of: URLSearchParams): string {
  return "#" + of.toString();
}

function changed(changes: Partial<Record<Key, string>>): URLSearchParams {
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

export function set(changes: Partial<Record<Key, string>>): void {
  const before = values;
  values = changed(changes);
  clearTimeout(pendingWrite);
  const write = (): void => history.replaceState(null, "", fragment(values));
  if (values.get("view") !== before.get("view")) {
    history.replaceState(null, "", fragment(before));
    history.pushState(null, "", fragment(values));
  } else if ("zoom" in changes || "range" in changes) {
    // Browsers refuse more than a few writes a second.
    pendingWrite = window.setTimeout(write, 150);
  } else {
    write();
  }
  notify();
}

export function addressWith(changes: Partial<Record<Key, string>>): string {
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
