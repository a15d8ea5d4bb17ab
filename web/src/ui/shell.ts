// The frame around the views: tabs, search, theme and the keys that work everywhere.
import { get, onChange, set } from "../model/state";
import { button, fill, make, withAttributes, type Child, type View } from "./dom";
import { keepingFocus } from "./focus";
import { isDark, systemPrefersDark } from "./theme";
import { showTooltip } from "./tooltip";

export interface Tab {
  name: string;
  title: string;
  view: View;
}

const keys = [
  ["1 to 9", "Go to a view"],
  ["/", "Search. In the timeline, Enter goes to the next match"],
  ["Escape", "Clear the search, or else close the details, or else clear the selection"],
  ["t", "Light or dark"],
  ["Arrows, Enter, Backspace", "Flame graph: move, zoom in, zoom out"],
  ["Arrows, Enter", "Call tree: move, open and close; go to the source"],
  ["f, m, h", "Call tree, flame graph, functions: focus on the function, merge it, hide it"],
  ["Arrows, Enter", "Timeline: select the next thing or the next row; zoom to it"],
  ["n, p", "Timeline: the next and the previous of its kind"],
  ["Arrows, Enter", "Ranks: move; go to the timeline"],
  ["w s, a d, 0", "Timeline: zoom in and out, move left and right, show the whole run"],
  ["z, x", "Timeline: zoom to the selection, select what is shown"],
  ["Drag", "Select a range of time"],
  ["Ctrl + wheel, Shift + wheel", "Timeline: zoom, move"],
  ["Click, Ctrl + click", "Timeline: select only this thread or process, add or remove it"],
];

export class Shell {
  private readonly nav = withAttributes(make("nav"), { "aria-label": "Views" });
  private readonly main = withAttributes(make("main"), { tabindex: "0" });
  private readonly search = withAttributes(make("input"), {
    type: "search",
    placeholder: "Search  /",
    "aria-label": "Search",
  });
  private readonly toolbar = make("div");
  private readonly help = make(
    "dialog",
    "",
    make("h2", "", "Keys"),
    make("dl", "", ...keys.flatMap(([key, use]) => [make("dt", "", key), make("dd", "", use)])),
  );
  private tabs: Tab[] = [];
  private filters?: View;

  constructor(mode: string, subject: string) {
    document.title = `fulcrum ${mode}: ${subject}`;
    const title = make(
      "h1",
      "",
      make("span", "brand", "fulcrum ", mode),
      withAttributes(make("code", "", subject), { title: subject }),
    );
    const tools = make(
      "div",
      "tools",
      this.search,
      button("Theme", () => this.toggleTheme()),
      button("Keys", () => this.help.showModal()),
    );
    document.body.append(make("header", "", title, this.nav, tools), this.toolbar, this.main, this.help);
    this.help.setAttribute("aria-label", "Keys");
    this.help.append(button("Close", () => this.help.close()));
    this.search.addEventListener("input", () => set({ search: this.search.value }));
    addEventListener("keydown", (event) => this.press(event) && event.preventDefault());
    addEventListener("resize", () => this.update());
    systemPrefersDark.addEventListener("change", () => this.update());
    onChange(() => this.update());
  }

  show(tabs: Tab[], filters?: View): void {
    [this.tabs, this.filters] = [tabs, filters];
    fill(this.toolbar, filters?.element);
    keepingFocus(this.main, () =>
      fill(this.nav, ...tabs.map(({ name, title }) => button(title, () => set({ view: name })))),
    );
    this.update();
  }

  fail(...message: Child[]): void {
    fill(this.toolbar, make("p", "notice", ...message));
  }

  private current(): Tab {
    return this.tabs.find((tab) => tab.name === get("view")) ?? this.tabs[0];
  }

  private toggleTheme(): void {
    set({ theme: isDark() ? "light" : "dark" });
  }

  private update(): void {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    const { view } = this.current();
    this.tabs.forEach((tab, index) => this.nav.children[index].setAttribute("aria-current", String(tab.view === view)));
    if (this.search.value !== get("search")) this.search.value = get("search");
    showTooltip();
    keepingFocus(this.main, () => {
      if (this.main.firstChild !== view.element) fill(this.main, view.element).scrollTop = 0;
      this.filters?.update();
      view.update();
    });
  }

  private press(event: KeyboardEvent): boolean {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || this.help.open) return false;
    const isSearching = event.target === this.search;
    if (event.key === "Escape") {
      if (isSearching) this.main.focus();
      const hasDetails = get("item") !== "" && get("view") === "timeline";
      set(
        isSearching || get("search") !== "" ? { search: "" } : hasDetails ? { item: "" } : { range: "", threads: "" },
      );
      return true;
    }
    const { target } = event;
    const isTyping = isSearching || (target instanceof HTMLInputElement && target.type === "number");
    // A control's own keys stay its own.
    const isForControl =
      (target instanceof HTMLInputElement && !(isSearching && event.key === "Enter")) ||
      (event.key === "Enter" && target instanceof Element && target.matches("a, button, summary"));
    if (!isForControl && this.current().view.press?.(event)) return true;
    const tab = /^[1-9]$/.test(event.key) ? this.tabs[Number(event.key) - 1] : undefined;
    if (isTyping) return false;
    if (tab !== undefined) set({ view: tab.name });
    else if (event.key === "/") this.search.select();
    else if (event.key === "t") this.toggleTheme();
    else if (event.key === "?") this.help.showModal();
    else return false;
    return true;
  }
}
