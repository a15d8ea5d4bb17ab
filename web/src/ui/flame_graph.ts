// A flame graph, root at the top. The box that fills its width is in the state's `focus`.
import type { Box } from "../model/call_boxes";
import { get, getNumbers, numbersText, set } from "../model/state";
import { drawBox, prepare, rowHeight } from "./canvas";
import { fill, make, withAttributes, type Child } from "./dom";
import { styleColour } from "./theme";
import { addTooltip } from "./tooltip";

export interface Painter<Item extends Box> {
  label(box: Item): string;
  colour(box: Item): string;
  matches(box: Item): boolean;
  describe(box: Item): string[];
  links(box: Item): Child[];
}

interface Placed<Item> {
  box: Item;
  path: number[];
  x: number;
  width: number;
}

const deepest = 400;

export class FlameGraph<Item extends Box> {
  private readonly canvas = withAttributes(make("canvas", "flame"), {
    tabindex: "0",
    role: "application",
    "aria-label": "Flame graph. Arrows move, Enter zooms in and Backspace zooms out.",
  });
  private readonly status = withAttributes(make("div", "status"), { role: "status" });
  readonly element = make("div", "", this.status, this.canvas);
  private rows: Placed<Item>[][] = [];
  private cursor: number[] = [];
  private repaint = (): void => undefined;
  private describe?: (box: Item) => string[];

  constructor() {
    const at = (event: MouseEvent): Placed<Item> | undefined =>
      this.rows[Math.floor(event.offsetY / rowHeight)]?.find(
        ({ x, width }) => event.offsetX >= x && event.offsetX < x + width,
      );
    addTooltip(this.canvas, (event) => {
      const found = at(event);
      return found && this.describe?.(found.box);
    });
    this.canvas.addEventListener("click", (event) => {
      const found = at(event);
      if (found !== undefined) set({ focus: numbersText((this.cursor = found.path)) });
    });
  }

  show(root: Item, painter: Painter<Item>): void {
    this.describe = painter.describe;
    this.layOut(root, this.element.clientWidth);
    this.repaint = () => this.paint(painter);
    this.repaint();
  }

  get chosen(): Item | undefined {
    return this.current()?.box;
  }

  press(event: KeyboardEvent): boolean {
    const here = this.current();
    const row = this.rows[here?.path.length ?? 0];
    if (here === undefined) return false;
    const isBelow = (placed: Placed<Item>): boolean => here.path.every((id, depth) => placed.path[depth] === id);
    const moves: Record<string, number[] | undefined> = {
      ArrowLeft: row[row.indexOf(here) - 1]?.path,
      ArrowRight: row[row.indexOf(here) + 1]?.path,
      ArrowUp: here.path.slice(0, -1),
      ArrowDown: this.rows[here.path.length + 1]?.find(isBelow)?.path,
    };
    if (event.key in moves) {
      this.cursor = moves[event.key] ?? here.path;
      this.canvas.focus({ preventScroll: true });
      this.repaint();
    } else if (event.key === "Enter" && event.target === this.canvas) {
      set({ focus: numbersText(here.path) });
    } else if (event.key === "Backspace") {
      set({ focus: numbersText(getNumbers("focus").slice(0, -1)) });
    } else {
      return false;
    }
    return true;
  }

  private current(): Placed<Item> | undefined {
    const placed = (path: number[]): Placed<Item> | undefined =>
      this.rows[path.length]?.find((one) => String(one.path) === String(path));
    return (
      (this.cursor.length > 0 || get("focus") === "" ? placed(this.cursor) : undefined) ??
      placed(getNumbers("focus")) ??
      this.rows[0]?.[0]
    );
  }

  private layOut(root: Item, width: number): void {
    const focus = getNumbers("focus");
    this.rows = [];
    for (
      let row: Placed<Item>[] = [{ box: root, path: [], x: 0, width }];
      row.length > 0 && this.rows.length < deepest;
    ) {
      const depth = this.rows.push(row) - 1;
      row = row.flatMap((above) => {
        const children = above.box.children() as Item[];
        const focused = above.width === width ? children.find((child) => child.id === focus[depth]) : undefined;
        if (focused !== undefined) return [{ box: focused, path: [...above.path, focused.id], x: 0, width }];
        const scale = above.width / above.box.value;
        let end = above.x;
        return children
          .filter((box) => box.value * scale >= 1)
          .map((box) => ({
            box,
            path: [...above.path, box.id],
            x: (end += box.value * scale) - box.value * scale,
            width: box.value * scale,
          }));
      });
    }
  }

  private paint(painter: Painter<Item>): void {
    const pen = prepare(this.canvas, this.element.clientWidth, this.rows.length * rowHeight);
    const isSearching = get("search") !== "";
    this.rows.forEach((row, depth) => {
      for (const { box, x, width } of row) {
        const colour = !isSearching
          ? painter.colour(box)
          : styleColour(depth > 0 && painter.matches(box) ? "match" : "shade");
        drawBox(pen, x, depth * rowHeight, width, colour, painter.label(box));
      }
    });
    const here = this.current();
    if (here === undefined) return;
    pen.strokeStyle = styleColour("text");
    pen.strokeRect(here.x + 0.5, here.path.length * rowHeight + 0.5, here.width - 2, rowHeight - 2);
    const [title, ...facts] = painter.describe(here.box);
    fill(
      this.status,
      make("strong", "", title),
      ...facts.filter(Boolean).map((fact) => make("span", "", fact)),
      ...painter.links(here.box),
    );
  }
}
