import { axisBottom, axisLeft } from "d3-axis";
import { scaleLinear, type ScaleLinear } from "d3-scale";
import { create, type Selection } from "d3-selection";
import { area, line } from "d3-shape";
import { headline, type CurvePoint, type Opportunity } from "../data/summary";
import { set } from "../model/state";
import { sourceAt } from "../ui/dom";
import { addTooltip } from "../ui/tooltip";

type Scale = ScaleLinear<number, number>;
type Svg = Selection<SVGSVGElement, undefined, null, undefined>;

export interface Candidate {
  found: Opportunity;
  share: number; // Of the processor time, in percent.
}

const margin = { top: 12, right: 18, bottom: 38, left: 52 };

// One for all the plots of a ranking, so that they can be compared by eye. Wild guesses do not stretch it.
export function gainDomain(ranking: Opportunity[]): number[] {
  const known = ranking.flatMap(({ curve }) => curve).filter(({ low, high }) => high - low < 60);
  return [
    Math.max(-100, Math.min(-5, ...known.map(({ gain, low }) => Math.min(gain - 2, Math.max(low, -20))))),
    Math.max(10, ...known.map(({ high }) => high)),
  ];
}

function frame(width: number, height: number, across: number[], gains: number[], title: string): [Svg, Scale, Scale] {
  const svg = create("svg").attr("class", "plot").attr("viewBox", `0 0 ${width} ${height}`) as Svg;
  const x = scaleLinear()
    .domain(across)
    .nice(5)
    .range([margin.left, width - margin.right]);
  const y = scaleLinear()
    .domain(gains)
    .nice(5)
    .range([height - margin.bottom, margin.top])
    .clamp(true);
  const inPercent = (value: { valueOf(): number }): string => `${value.valueOf()}%`;
  svg
    .append("g")
    .attr("transform", `translate(0,${height - margin.bottom})`)
    .call(axisBottom(x).ticks(5).tickFormat(inPercent));
  svg
    .append("g")
    .attr("transform", `translate(${margin.left},0)`)
    .call(
      axisLeft(y)
        .ticks(5)
        .tickFormat(inPercent)
        .tickSize(margin.left + margin.right - width),
    );
  svg
    .append("line")
    .attr("class", "zero")
    .attr("x1", margin.left)
    .attr("x2", width - margin.right)
    .attr("y1", y(0) ?? 0)
    .attr("y2", y(0) ?? 0);
  svg
    .append("text")
    .attr("class", "axis")
    .attr("x", (margin.left + width) / 2)
    .attr("y", height - 4)
    .text(title);
  svg
    .append("text")
    .attr("class", "axis")
    .attr("transform", `translate(11,${(height - margin.bottom) / 2}) rotate(-90)`)
    .text("gain");
  return [svg, x, y];
}

function isOutside(y: Scale, { gain }: CurvePoint): boolean {
  return gain < y.domain()[0] || gain > y.domain()[1];
}

function describe(point: CurvePoint): string {
  return `${point.speedup}% less time: gain ${point.gain.toFixed(1)}% (${point.low.toFixed(1)} to ${point.high.toFixed(1)}), from ${point.experiments} ${point.experiments === 1 ? "experiment" : "experiments"}`;
}

export function curvePlot(found: Opportunity, gains: number[]): SVGSVGElement {
  const [svg, x, y] = frame(360, 190, [0, 100], gains, "time taken off this code");
  const points =
    found.curve[0].speedup === 0
      ? found.curve
      : [{ speedup: 0, gain: 0, low: 0, high: 0, experiments: 0 }, ...found.curve];
  const across = (point: CurvePoint): number => x(point.speedup) ?? 0;
  const up =
    (field: "gain" | "low" | "high") =>
    (point: CurvePoint): number =>
      y(point[field]) ?? 0;
  const marks = svg.append("g").attr("class", found.verdict);
  marks
    .append("path")
    .attr("class", "band")
    .attr("d", area<CurvePoint>().x(across).y0(up("low")).y1(up("high"))(points) ?? "");
  marks
    .append("path")
    .attr("class", "curve")
    .attr("d", line<CurvePoint>().x(across).y(up("gain"))(points) ?? "");
  for (const point of found.curve) {
    const dot = marks
      .append("circle")
      .attr("cx", across(point))
      .attr("cy", up("gain")(point))
      .attr("r", 4)
      .classed("outside", isOutside(y, point));
    addTooltip(dot.node() as SVGElement, () => [found.label, describe(point)]);
  }
  return svg.node() as SVGSVGElement;
}

export function sharePlot(candidates: Candidate[], gains: number[]): SVGSVGElement {
  const width = 520;
  const [svg, x, y] = frame(
    width,
    400,
    [0, Math.max(10, ...candidates.map(({ share }) => share * 1.05))],
    gains,
    "share of the processor time",
  );
  const labelled: number[][] = [];
  for (const { found, share } of candidates) {
    const point = headline(found);
    const [across = 0, up = 0, low = 0, high = 0] = [x(share), y(point.gain), y(point.low), y(point.high)];
    const mark = svg.append("g").attr("class", `candidate ${found.verdict}`);
    mark.append("line").attr("x1", across).attr("x2", across).attr("y1", low).attr("y2", high);
    mark.append("circle").attr("cx", across).attr("cy", up).attr("r", 6).classed("outside", isOutside(y, point));
    const side = across > width * 0.6 ? -1 : 1;
    const middle = across + side * 70;
    if (
      (found.verdict === "gain" || share > 5) &&
      labelled.every(([left, top]) => Math.abs(left - middle) > 140 || Math.abs(top - up) > 13)
    ) {
      labelled.push([middle, up]);
      mark
        .append("text")
        .attr("x", across + side * 10)
        .attr("y", up - 6)
        .attr("text-anchor", side < 0 ? "end" : "start")
        .text(found.label.slice(0, 32));
    }
    addTooltip(mark.node() as SVGElement, () => [
      found.label,
      `${share.toFixed(1)}% of the processor time`,
      describe(point),
    ]);
    if (found.file !== "") mark.on("click", () => set(sourceAt(found.file, found.line)));
  }
  return svg.node() as SVGSVGElement;
}
