// Light and dark. The style sheet has the colours of elements, and canvases take theirs from here.
import type { Recording } from "../data/recording";
import { entry } from "../model/lists";
import { get } from "../model/state";

export const systemPrefersDark = matchMedia("(prefers-color-scheme: dark)");

export function isDark(): boolean {
  return get("theme") === "" ? systemPrefersDark.matches : get("theme") === "dark";
}

const styles = new Map<string, string>();

export function styleColour(name: string): string {
  const key = `${isDark()} ${name}`;
  if (!styles.has(key)) styles.set(key, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
  return styles.get(key) ?? "";
}

export function tint(hue: number, saturation: number, depth = 0): string {
  return isDark() ? `hsl(${hue} ${saturation * 0.55}% ${30 + depth}%)` : `hsl(${hue} ${saturation}% ${80 - depth}%)`;
}

const colours = [new Map<number, string>(), new Map<number, string>()];

// The user's own code is in colour, and the rest is grey.
export function colourOfName(name: string, isOwn: boolean): string {
  let hash = 0;
  for (let i = 0; i < Math.min(name.length, 200); i++) hash = (Math.imul(hash, 31) + name.charCodeAt(i)) >>> 0;
  const hues = [18, 38, 52, 95, 150, 178, 205, 255, 300, 345];
  return isOwn ? tint(hues[hash % hues.length], 78, (hash >>> 8) % 7) : tint(215, 16, ((hash >>> 8) % 7) - 6);
}

export function functionColour(recording: Recording, id: number): string {
  const { name, isOwn } = recording.functions[id];
  return entry(colours[Number(isDark())], id, () => colourOfName(name, isOwn));
}
