// What the first view needs. src/present/web writes it.

export interface CurvePoint {
  speedup: number;
  gain: number;
  low: number;
  high: number;
  experiments: number;
}

// A row of the JSON report's `causal`, and the words for it.
export interface Opportunity {
  progress_point: string;
  kind: "throughput" | "latency" | "end_to_end";
  by: "line" | "function" | "region" | "module" | "kernel";
  function: string;
  file: string;
  line: number;
  inclusive: boolean;
  processor_share: number;
  outside_wait_seconds: number;
  verdict: "gain" | "contention" | "no_gain" | "not_enough_data" | "paced";
  curve: CurvePoint[];
  label: string;
  prediction: string;
  verdict_text: string;
  source: string;
}

// A finding, or a sentence of the summary, with what it is about.
export interface Claim {
  kind: string;
  text: string;
  function: string;
  file: string;
  line: number;
  moment: number | null;
  until: number | null;
  name: string; // Of a region, a kernel or a function, if that is not the one above.
  rank: number | null;
  pid: number | null;
}

export interface ProfileSummary {
  page: "profile";
  mode: string;
  command: string;
  overview: string;
  exit: number | null;
  filter: string;
  answer: Claim[];
  warnings: string[];
  causal: Opportunity[];
}

export interface DiffSummary {
  page: "diff";
  old: string;
  new: string;
  time: string;
  answer: string[];
  warnings: string[];
}

export interface CoverageSummary {
  page: "coverage";
  subject: string;
  answer: string[];
  warnings: string[];
}

type Summary = ProfileSummary | DiffSummary | CoverageSummary;

export function readSummary(): Summary {
  return JSON.parse(document.getElementById("summary")?.textContent ?? "") as Summary;
}

// The point by which it is ranked.
export function headline(found: Opportunity): CurvePoint {
  return found.curve.reduce((best, point) =>
    Math.abs(point.speedup - 50) < Math.abs(best.speedup - 50) ? point : best,
  );
}
