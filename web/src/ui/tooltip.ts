import { fill, make, withAttributes } from "./dom";

const element = withAttributes(make("div", "tooltip"), { role: "tooltip", hidden: "" });

// The first line is the title. With no lines it goes away.
export function showTooltip(event?: MouseEvent, lines: string[] = []): void {
  element.hidden = event === undefined || lines.length === 0;
  if (event === undefined || element.hidden) return;
  document.body.append(fill(element, ...lines.filter(Boolean).map((line) => make("div", "", line.slice(0, 400)))));
  const { width, height } = element.getBoundingClientRect();
  element.style.left = `${Math.max(4, Math.min(event.clientX + 14, innerWidth - width - 8))}px`;
  element.style.top = `${event.clientY + height + 24 > innerHeight ? event.clientY - height - 10 : event.clientY + 18}px`;
}

export function addTooltip(
  target: HTMLElement | SVGElement,
  linesAt: (event: MouseEvent) => string[] | undefined,
): void {
  target.addEventListener("pointermove", (event) => showTooltip(event as MouseEvent, linesAt(event as MouseEvent)));
  target.addEventListener("pointerleave", () => showTooltip());
}
