// The recordings that several of the page's tests use, and their pages.
import { join } from "node:path";
import { once } from "./driving.js";
import { build, fulcrum, pageOf, record, root, run, scratch } from "./support.js";

function withPage(make) {
  const recording = once(make);
  return [recording, once(() => pageOf(recording()))];
}

const kept = (name) => withPage(() => join(root, "tests/recordings", `${name}.fulcrum`));

export const relay = once(() => build("relay"));
// Of a sampled relay. Its wording depends on how long other load made the threads wait.
export const hottestClaim = /early_step.* takes [0-9.]+% of the processor time/;
export const [sampled, sampledPage] = withPage(() => record(["sample"], relay()));
export const [traced, tracedPage] = withPage(() => record(["trace", "--locks", "--sample"], relay()));
export const [explained, explainedPage] = withPage(() => record(["explain"], relay()));
export const [split, splitPage] = kept("sample-format-1");
export const [causal, causalPage] = kept("causal-format-1");
export const [cuda, cudaPage] = kept("cuda-format-1");

export const lateRank = once(() => {
  run("mpicxx.mpich", "-std=c++20", "-O2", "-g", join(root, "tests/programs/late_rank.cpp"), "-o", "late_rank");
  return "./late_rank";
});
export const [job, jobPage] = withPage(() => record(["trace"], "mpiexec.mpich", "-n", "3", lateRank()));

export const partlyRun = once(() => build("partly_run"));
export const coveragePage = once(() => pageOf(record(["coverage", "--counts"], partlyRun(), "flow")));

export const diffPage = once(() => {
  fulcrum("diff", sampled(), record(["sample"], relay(), "0.9"), "-o", "diff.html", "--no-open");
  return join(scratch, "diff.html");
});
