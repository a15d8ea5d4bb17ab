/*! The page of fulcrum, under the MIT licence. It includes parts of D3, copyright Mike Bostock, under the BSD 3-Clause licence. */
import type { Coverage } from "./data/coverage";
import { Detail } from "./data/detail";
import { Recording } from "./data/recording";
import { readSummary, type CoverageSummary, type DiffSummary, type ProfileSummary } from "./data/summary";
import "./style.css";
import { ranksOf } from "./model/ranks";
import { tellApart } from "./ui/format";
import { Shell } from "./ui/shell";
import { callTreeView } from "./views/call_tree";
import { causalView } from "./views/causal";
import { coveredSourceView } from "./views/coverage/source";
import { coveredFunctionsView, filesView } from "./views/coverage/tables";
import { diffView } from "./views/diff";
import { filtersView } from "./views/filters";
import { flameView } from "./views/flame";
import { functionsView } from "./views/functions";
import { overviewView } from "./views/overview";
import { ranksView } from "./views/ranks";
import { reportView } from "./views/report/report";
import { sourceView } from "./views/source/source";
import { TimelineView } from "./views/timeline/timeline";
import { whatIfView } from "./views/what_if/what_if";

async function showProfile(shell: Shell, summary: ProfileSummary): Promise<void> {
  const answer = { name: "answer", title: "Answer" };
  shell.show([{ ...answer, view: overviewView(summary) }]);
  const recording = new Recording(await Detail.read());
  const { files, sections, explanation } = recording.tables;
  tellApart(files.map(({ path }) => path));
  const hasRanks = ranksOf(recording, recording.listedThreads()).length > 1;
  const tabs = [
    { ...answer, view: overviewView(summary, recording) },
    summary.causal.length > 0 && { name: "causal", title: "Causal", view: causalView(recording, summary.causal) },
    explanation !== null && { name: "what-if", title: "What if", view: whatIfView(recording, explanation) },
    { name: "flame", title: "Flame graph", view: flameView(recording) },
    { name: "tree", title: "Call tree", view: callTreeView(recording) },
    { name: "functions", title: "Functions", view: functionsView(recording) },
    { name: "source", title: "Source", view: sourceView(recording, summary.causal) },
    { name: "timeline", title: "Timeline", view: new TimelineView(recording) },
    hasRanks && { name: "ranks", title: "Ranks", view: ranksView(recording) },
    sections.length > 0 && { name: "report", title: "Report", view: reportView(recording) },
  ].filter((tab) => tab !== false);
  shell.show(tabs, filtersView(recording));
}

async function showDiff(shell: Shell, summary: DiffSummary): Promise<void> {
  const changes = { name: "changes", title: "Changes" };
  shell.show([{ ...changes, view: diffView(summary) }]);
  shell.show([{ ...changes, view: diffView(summary, await Detail.read()) }]);
}

async function showCoverage(shell: Shell, summary: CoverageSummary): Promise<void> {
  const files = { name: "files", title: "Files" };
  shell.show([{ ...files, view: filesView(summary) }]);
  const coverage = (await Detail.read()).tables as Coverage;
  tellApart(coverage.files.map(({ path }) => path));
  shell.show([
    { ...files, view: filesView(summary, coverage) },
    { name: "functions", title: "Functions", view: coveredFunctionsView(coverage) },
    ...(coverage.files.length > 0 ? [{ name: "source", title: "Source", view: coveredSourceView(coverage) }] : []),
  ]);
}

function start<Summary>(shell: Shell, show: (shell: Shell, summary: Summary) => Promise<void>, summary: Summary): void {
  show(shell, summary).catch((error: unknown) =>
    shell.fail(
      `The rest of this page cannot be read (${String(error)}). The file may have been cut short, or the browser may be from before 2023.`,
    ),
  );
}

const summary = readSummary();
if (summary.page === "diff") start(new Shell("diff", `${summary.old} → ${summary.new}`), showDiff, summary);
else if (summary.page === "coverage") start(new Shell("coverage", summary.subject), showCoverage, summary);
else start(new Shell(summary.mode, summary.command), showProfile, summary);
