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

export function fileName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function place(path: string, line: number): string {
  return line === 0 ? fileName(path) : `${fileName(path)}:${line}`;
}
