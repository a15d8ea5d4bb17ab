// A grid of values from 0 to 1 as colours, with a cursor for the keyboard.
import { prepare } from "./canvas";
import { fill, make, withAttributes } from "./dom";
import { isDark, styleColour } from "./theme";
import { addTooltip } from "./tooltip";

export interface Grid {
  columns: number;
  rows: number;
  values: Float32Array; // Row after row. NaN is left blank.
  rowHeight: number;
  isSquare: boolean;
  rowTitle(row: number): string;
  columnTitle(column: number): string;
  describe(column: number, row: number): string[];
  open(column: number, row: number): void;
}

const [left, top] = [64, 20];

function colourIn(pixels: Uint32Array, values: Float32Array, palette: Uint32Array, from: number, to: number): void {
  for (let cell = from; cell < to; cell++) pixels[cell] = values[cell] >= 0 ? palette[(255 * values[cell]) | 0] : 0;
}

// From pale to strong, in one hue, so that it reads without colour vision too.
function paint({ columns, rows, values }: Grid): HTMLCanvasElement {
  const [low, high] = isDark()
    ? [
        [45, 48, 58],
        [255, 170, 90],
      ]
    : [
        [253, 236, 215],
        [160, 50, 0],
      ];
  const image = new ImageData(columns, rows);
  const shades = Array.from({ length: 256 }, (_, shade) => [
    ...low.map((part, i) => part + (shade / 255) * (high[i] - part)),
    255,
  ]);
  const palette = new Uint32Array(new Uint8ClampedArray(shades.flat()).buffer);
  const pixels = new Uint32Array(image.data.buffer);
  for (let cell = 0; cell < values.length; cell += columns) colourIn(pixels, values, palette, cell, cell + columns);
  const canvas = make("canvas");
  [canvas.width, canvas.height] = [columns, rows];
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

export class HeatMap {
  private readonly canvas: HTMLCanvasElement;
  private readonly status = withAttributes(make("div", "status"), { role: "status" });
  readonly element: HTMLElement;
  private shown?: { grid: Grid; picture: HTMLCanvasElement; width: number };
  private cursor = [0, 0];

  constructor(label: string) {
    this.canvas = withAttributes(make("canvas", "heat"), {
      tabindex: "0",
      role: "application",
      "aria-label": `${label}. Arrows move, and Enter goes to the timeline.`,
    });
    this.element = make("div", "", this.status, this.canvas);
    addTooltip(this.canvas, (event) => {
      const cell = this.cellAt(event);
      return cell && this.shown?.grid.describe(...cell);
    });
    this.canvas.addEventListener("click", (event) => {
      const cell = this.cellAt(event);
      if (cell !== undefined) this.shown?.grid.open(...(this.cursor = cell));
    });
    this.canvas.addEventListener("keydown", (event) => this.press(event) && event.preventDefault());
    for (const change of ["focus", "blur"]) this.canvas.addEventListener(change, () => this.draw());
  }

  show(grid: Grid): void {
    const room = Math.max(1, this.element.clientWidth - left) / grid.columns;
    this.shown = { grid, picture: paint(grid), width: grid.isSquare ? Math.min(room, grid.rowHeight) : room };
    this.draw();
  }

  private get height(): number {
    return this.shown?.grid.isSquare ? this.shown.width : (this.shown?.grid.rowHeight ?? 1);
  }

  private cellAt({ offsetX, offsetY }: MouseEvent): [number, number] | undefined {
    if (this.shown === undefined) return undefined;
    const { grid, width } = this.shown;
    const [column, row] = [Math.floor((offsetX - left) / width), Math.floor((offsetY - top) / this.height)];
    return column >= 0 && column < grid.columns && row >= 0 && row < grid.rows ? [column, row] : undefined;
  }

  private press({ key, shiftKey }: KeyboardEvent): boolean {
    const step = shiftKey ? 10 : 1;
    const move = { ArrowLeft: [-step, 0], ArrowRight: [step, 0], ArrowUp: [0, -step], ArrowDown: [0, step] }[key];
    if (key === "Enter") this.shown?.grid.open(this.cursor[0], this.cursor[1]);
    if (move === undefined) return key === "Enter";
    this.cursor = this.cursor.map((at, axis) => at + move[axis]);
    this.draw();
    return true;
  }

  private draw(): void {
    if (this.shown === undefined) return;
    const { grid, picture, width } = this.shown;
    const { height } = this;
    const pen = prepare(this.canvas, this.element.clientWidth, top + Math.ceil(grid.rows * height) + 8);
    pen.fillStyle = styleColour("panel");
    pen.fillRect(left, top, grid.columns * width, grid.rows * height);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(picture, left, top, grid.columns * width, grid.rows * height);
    pen.fillStyle = styleColour("faint");
    for (let row = 0; row < grid.rows; row += Math.ceil(16 / height))
      pen.fillText(grid.rowTitle(row), 2, top + (row + 0.5) * height, left - 6);
    const apart = Math.ceil((grid.isSquare ? 32 : 130) / width);
    for (let column = 0; column <= grid.columns - apart; column += apart)
      pen.fillText(grid.columnTitle(column), left + column * width + 2, top / 2);

    const [column, row] = (this.cursor = [grid.columns, grid.rows].map((size, axis) =>
      Math.max(0, Math.min(size - 1, this.cursor[axis])),
    ));
    if (document.activeElement !== this.canvas) return void fill(this.status, "A click goes to the timeline.");
    pen.strokeStyle = styleColour("accent");
    pen.lineWidth = 2;
    pen.strokeRect(left + column * width - 1, top + row * height - 1, width + 2, height + 2);
    const [title, ...facts] = grid.describe(column, row);
    fill(this.status, make("strong", "", title), ...facts.map((fact) => make("span", "", fact)));
  }
}
