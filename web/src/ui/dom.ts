// Building elements. Strings only ever become text.
import { addressWith, get, set, type Changes, type Key } from "../model/state";

export type Child = Node | string | false | undefined;

export interface View {
  element: HTMLElement;
  update(): void;
  // True if it used the key.
  press?(event: KeyboardEvent): boolean;
}

export function fill<Parent extends Element>(parent: Parent, ...children: Child[]): Parent {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
  return parent;
}

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className !== "") element.className = className;
  return fill(element, ...children);
}

export function withAttributes<Target extends Element>(element: Target, attributes: Record<string, string>): Target {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export function button(text: string, act: () => void, className = ""): HTMLButtonElement {
  const element = make("button", className, text);
  element.addEventListener("click", act);
  return element;
}

export function link(changes: Changes, ...children: Child[]): HTMLAnchorElement {
  const element = withAttributes(make("a", "", ...children), { href: addressWith(changes) });
  element.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    set(changes);
  });
  return element;
}

// With no line, it opens at the hottest.
export function sourceAt(file: string, line: number): Changes {
  return { view: "source", file, line: line === 0 ? "" : String(line), search: "" };
}

// Buttons of which one is pressed.
export function choice(key: Key, options: [value: string, title: string][], also: Changes = {}): HTMLElement {
  const current = options.some(([value]) => value === get(key)) ? get(key) : options[0]?.[0];
  const buttons = options.map(([value, title]) =>
    withAttributes(
      button(title, () => set({ [key]: value, ...also })),
      { "aria-pressed": String(value === current), id: `${key}-${value}` },
    ),
  );
  return withAttributes(make("div", "choice", ...buttons), { role: "group" });
}

export function notice(...children: Child[]): HTMLElement {
  return make("p", "notice", ...children);
}

// Something that scrolls by itself, which the keyboard must be able to reach.
export function pane(className: string, label: string, ...children: Child[]): HTMLElement {
  return withAttributes(make("div", `pane ${className}`, ...children), {
    tabindex: "0",
    role: "group",
    "aria-label": label,
  });
}

// Scrolls only the pane, where scrollIntoView would move the page too.
export function centre(within: HTMLElement, row: Element | null): void {
  if (row !== null)
    within.scrollTop += row.getBoundingClientRect().top - within.getBoundingClientRect().top - within.clientHeight / 2;
}

// A column with no title still needs a name.
export function heading(className: string, title: string, otherwise: string): HTMLElement {
  return make("th", className, title !== "" ? title : make("span", "unseen", otherwise));
}

export function bar(share: number, text: string, className = ""): HTMLElement {
  const element = make("span", `bar ${className}`, text);
  element.style.setProperty("--share", `${100 * Math.min(Math.max(share, 0), 1)}%`);
  return element;
}

export function warningsOf(warnings: string[]): Child {
  return (
    warnings.length > 0 &&
    make(
      "section",
      "warnings",
      make("h2", "", "Warnings"),
      make("ul", "", ...warnings.map((text) => make("li", "", text))),
    )
  );
}
