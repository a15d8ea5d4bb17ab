import { styleColour } from "./theme";

export const rowHeight = 18;
// The font is monospaced, so a label is cut without measuring it.
const letterWidth = 6.65;

// Clears it, and gives a pen that draws in CSS pixels.
export function prepare(canvas: HTMLCanvasElement, width: number, height: number): CanvasRenderingContext2D {
  const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = `11px ${styleColour("code-font")}`;
  pen.textBaseline = "middle";
  return pen;
}

export function drawLabel(
  pen: CanvasRenderingContext2D,
  text: string,
  x: number,
  y: number,
  width: number,
  colour = "text",
): void {
  const room = Math.floor((width - 7) / letterWidth);
  if (room < 3) return;
  pen.fillStyle = styleColour(colour);
  pen.fillText(text.length <= room ? text : text.slice(0, room - 1) + "…", x + 4, y + rowHeight / 2, width - 6);
}

export function drawBox(
  pen: CanvasRenderingContext2D,
  x: number,
  y: number,
  width: number,
  colour: string,
  text: string,
): void {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width > 4 ? width - 1 : width, rowHeight - 1);
  if (width > 26) drawLabel(pen, text, x, y, width);
}

// Calls `moved` with the pointer's two ends while it is dragged, and `clicked` if it hardly moves.
export function onDrag(
  canvas: HTMLCanvasElement,
  moved: (from: number, to: number, ended: boolean) => void,
  clicked: (event: PointerEvent) => void,
): void {
  let start: number | undefined;
  let isDrag = false;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    [start, isDrag] = [event.offsetX, false];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (start !== undefined && (isDrag ||= Math.abs(event.offsetX - start) > 3)) moved(start, event.offsetX, false);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (start !== undefined && isDrag) moved(start, event.offsetX, true);
    else if (start !== undefined) clicked(event);
    start = undefined;
  });
  canvas.addEventListener("pointercancel", () => (start = undefined));
}
