export function duration(nanoseconds: number): string {
  const [unit, name] =
    nanoseconds < 999.5
      ? [1, "ns"]
      : nanoseconds < 999.5e3
        ? [1e3, "µs"]
        : nanoseconds < 999.5e6
          ? [1e6, "ms"]
          : [1e9, "s"];
  const value = nanoseconds / unit;
  return `${value.toFixed(unit === 1 || value >= 100 ? 0 : value >= 10 ? 1 : 2)} ${name}`;
}

// In seconds, with the digits that tell apart moments that are `step` apart.
export function moment(nanoseconds: number, step: number): string {
  return `${(nanoseconds / 1e9).toFixed(Math.min(9, Math.max(0, 9 - Math.floor(Math.log10(Math.max(step, 1)) + 1e-9))))} s`;
}

export function percent(part: number, whole: number): string {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

export function count(number: number): string {
  return Math.round(number).toLocaleString("en");
}

export function bytes(number: number): string {
  const step = Math.min(4, Math.floor(Math.log2(Math.max(number, 1)) / 10));
  const value = number / 1024 ** step;
  return `${value.toFixed(step === 0 || value >= 100 ? 0 : 1)} ${["B", "KiB", "MiB", "GiB", "TiB"][step]}`;
}

export function shellCommand(words: string[]): string {
  return words.map((word) => (/^[\w./=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

const longerNames = new Map<string, string>();

// From now on, files of the same name get as many of their folders as tell them apart.
export function tellApart(paths: string[], parts = 1): void {
  const byEnding = new Map<string, string[]>();
  for (const path of new Set(paths)) {
    const ending = path.split("/").slice(-parts).join("/");
    if (byEnding.get(ending)?.push(path) === undefined) byEnding.set(ending, [path]);
  }
  for (const [ending, alike] of byEnding) {
    if (alike.length > 1) tellApart(alike, parts + 1);
    else if (parts > 1) longerNames.set(alike[0], ending);
  }
}

export function fileName(path: string): string {
  return longerNames.get(path) ?? path.slice(path.lastIndexOf("/") + 1);
}

export function place(path: string, line: number): string {
  return line === 0 ? fileName(path) : `${fileName(path)}:${line}`;
}
