// From a claim to its evidence, and from one piece of evidence to the next.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  assertClose,
  clickOn,
  follow,
  once,
  pageTest,
  pointAt,
  press,
  rowOf,
  secondsIn,
  shows,
  tab,
  testInBoth,
  timesOf,
} from "../driving.js";
import {
  cuda,
  cudaPage,
  explainedPage,
  hottestClaim,
  job,
  jobPage,
  lateRank,
  sampled,
  sampledPage,
  split,
  splitPage,
  traced,
  tracedPage,
} from "../recordings.js";
import { build, pageOf, record, reportOn, scratch } from "../support.js";

const claim = (page, text) => page.locator(".claim", { hasText: text }).first();
const followClaim = (page, text, name) => claim(page, text).getByRole("link", { name }).click();
const fact = (page, title) => page.locator(`.details dt:text-is("${title}") + dd`).first();
const sectionOf = (page, title) => page.locator(".report section", { has: page.getByRole("heading", { name: title }) });

testInBoth("a claim leads to its hottest line, its moment and its thread", sampledPage, "", async (page) => {
  await followClaim(page, hottestClaim, "See it in");
  await shows(page, ".text .current", "// early");
  await shows(page, ".disassembly h2", "early_step");
  await shows(page, ".disassembly .current.hottest", /\d%/);
  await page.goBack();
  await followClaim(page, hottestClaim, "Timeline at");
  await shows(page, ".details h2", "early_step");
  await shows(page, ".details .stack", /lambda.*relay.cpp/);
  await page.goBack();
  await followClaim(page, hottestClaim, "Thread first");
  await tab(page, "Functions");
  await rowOf(page, "early_step").waitFor();
  assert.equal(await rowOf(page, "late_step").count(), 0);
});

// The key chooses by one pixel, where a new recording may have a sample in the kernel.
pageTest("a sampled box is selected as a whole, also beyond the window", splitPage, "", async (page) => {
  await followClaim(page, "shop::Till::count first", "Timeline at");
  await follow(page, "Zoom to it");
  for (const key of ["w", "w", "w", "ArrowDown"]) await page.keyboard.press(key);
  await shows(page, ".details h2", /^_start/);
  const edgesOf = (key) => new URLSearchParams(page.url().split("#")[1]).get(key).split("_").slice(-2).map(Number);
  const [[from, to], [left, right]] = [edgesOf("item"), edgesOf("zoom")];
  assert.ok(from < left && right < to, page.url());
  const [running] = secondsIn(/running for .*/.exec(await fact(page, "Time").innerText())[0]);
  const { functions } = reportOn(split(), "--from", String(from / 1e9), "--to", String(to / 1e9));
  assertClose(running, functions.find(({ name }) => name === "_start").total_seconds);
});

testInBoth("a wait names what ended it, and a click goes there", tracedPage, "", async (page) => {
  await followClaim(page, "Threads waited", "Timeline at");
  await shows(page, ".details h2", /mutex baton\s*wait/);
  assert.match(await fact(page, "Ended by").innerText(), /^first \d+ in .*relay.cpp/);
  await fact(page, "Ended by").getByRole("link").click();
  await shows(page, ".details h2", /mutex baton\s*hold/);
  assert.match(await fact(page, "Thread").innerText(), /^first/);
});

pageTest(
  "a call has its arguments, its stack, and the next and previous of its kind",
  tracedPage,
  "view=timeline",
  async (page) => {
    await page.getByRole("searchbox").fill("lap");
    await page.keyboard.press("Enter");
    await shows(page, ".details dd", "number = 0");
    assert.equal(await page.getByRole("link", { name: "Previous" }).count(), 0);
    for (const name of ["Next", "Next", "Previous"]) await follow(page, name, ".details");
    await shows(page, ".details dd", "number = 1");
    await clickOn(page, /^late_step/);
    assert.match(await page.locator(".stack li").first().innerText(), /^late_step/);
    assert.ok((await page.locator(".stack li").count()) > 1);
  },
);

testInBoth("the critical path passes from thread to thread where a wait ends", explainedPage, "", async (page) => {
  await followClaim(page, /^early_step is .* of the critical path/, "Timeline at");
  await shows(page, ".details h2", /early_step.*part of the critical path/);
  assert.match(await fact(page, "Thread").innerText(), /^first/);
  await press(page, "Whole run");
  await clickOn(page, /^lock[^]*Ended by/, 0.3);
  assert.match(await fact(page, "Ended by").innerText(), /^first/);
});

testInBoth("a late rank leads to its messages, which can be clicked", jobPage, "", async (page) => {
  await claim(page, "Ranks lost").waitFor();
  await tab(page, "Ranks");
  // From rank 1 to rank 2.
  await page
    .locator(".heat")
    .nth(1)
    .click({ position: { x: 64 + 100, y: 20 + 60 } });
  await shows(page, ".details h2", /^rank 1: .* → rank 2: .*message/);
  await shows(page, ".details dd", "size = 3.0 KiB");
  await follow(page, "Zoom to it");
  await press(page, "Close");
  await clickOn(page, /→ rank 2/);
  await fact(page, "To").getByRole("link").click();
  await shows(page, ".details h2", "MPI_Recv");
  assert.match(await fact(page, "Receives").innerText(), /^3.0 KiB from rank 1.*MPI_Send/);
});

pageTest("the heat map and the matrix have the report's figures", jobPage, "", async (page) => {
  const { mpi } = reportOn(job());
  const late = mpi.waits[0];
  await followClaim(page, "Ranks lost", new RegExp(`^Thread rank ${late.late_rank}`));
  await press(page, "Clear selection");
  await tab(page, "Functions");
  await follow(page, "prepare");
  await tab(page, "Timeline");
  await page.getByRole("searchbox").fill("prepare");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Enter");
  await follow(page, "Select its time");
  await tab(page, "Ranks");
  await page.locator(".heat").first().focus();
  for (let step = 0; step < 25; step++) await page.keyboard.press("Shift+ArrowRight");
  await page.keyboard.press("ArrowDown");
  await shows(page, ".status", /rank 1.*s0.0% in MPI/);
  await shows(page, ".notice", "no messages");
  await press(page, "Clear selection");
  await page.locator(".heat").nth(1).focus();
  await page.keyboard.press("ArrowDown");
  const { messages, bytes } = mpi.matrix.find(({ from, to }) => from === 1 && to === 0);
  await shows(page, ".status", `from 1 to 0${(bytes / 1024).toFixed(1)} KiB in ${messages} messages`);
});

pageTest(
  "a rank's time outside MPI need not be traced",
  () => pageOf(record(["trace", "--exclude-function", "^(main|prepare)$"], "mpiexec.mpich", "-n", "3", lateRank())),
  "view=report&range=0_99000000000",
  async (page) => {
    const rows = await sectionOf(page, "Ranks").locator("tbody tr").allInnerTexts();
    assert.match(rows[0], /\t1$/);
    assert.ok(secondsIn(rows[0])[0] > 0.19, rows[0]);
  },
);

pageTest("a device's claim leads to its work, and that to its launch", cudaPage, "", async (page) => {
  await followClaim(page, "was busy for", "Timeline at");
  await page.locator(".details").waitFor();
  const [kernel] = reportOn(cuda()).kernels;
  await page.getByRole("searchbox").fill(kernel.name);
  for (let tries = 0; !(await page.locator(".details h2").innerText()).includes("work on the device"); tries++) {
    assert.ok(tries < 5, "the search finds no kernel");
    await page.keyboard.press("Enter");
  }
  await fact(page, "Launched by").getByRole("link").click();
  await shows(page, ".details dt", "Launches");
});

const treeRow = (page, name) => page.locator(".tree tbody tr", { hasText: name }).first();

testInBoth("the call tree turns over, and focuses, merges and hides", sampledPage, "view=tree", async (page) => {
  const { functions } = reportOn(sampled());
  const [early, late] = ["early_step", "late_step"].map((wanted) => functions.find(({ name }) => name === wanted));
  const timesIn = async (name) => secondsIn(await treeRow(page, name).innerText());
  await treeRow(page, "early_step").click();
  assertClose((await timesIn("early_step"))[0], early.total_seconds);
  await shows(page, ".callers", "lambda");

  await press(page, "Focus");
  assert.match(await page.locator(".tree tbody tr").first().innerText(), /100.0%[^]*early_step/);
  await follow(page, "undo");
  await treeRow(page, "early_step").click();
  await page.keyboard.press("m");
  await shows(page, ".chip", "Merged: early_step");
  assert.equal(await treeRow(page, "early_step").count(), 0);
  await press(page, "Inverted");
  await shows(page, ".tree tbody tr:first-child", "lambda");
  assert.ok((await timesIn("lambda"))[1] > 0.99 * early.self_seconds);

  await treeRow(page, "lambda").click();
  await press(page, "Hide");
  await treeRow(page, "late_step").click();
  assertClose((await timesIn("late_step"))[1], late.self_seconds);
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowDown");
  await shows(page, "#current-row[aria-level='2']", "lambda");
  await tab(page, "Functions");
  assertClose((await timesOf(page, "late_step"))[1], late.total_seconds);
  assert.equal(await rowOf(page, "early_step").count(), 0);
});

const busyRecording = once(() => {
  const source = join(scratch, "busy.cpp");
  writeFileSync(
    source,
    `#include <fcntl.h>
#include <unistd.h>
#include <cstdlib>
#include "work.h"
char* volatile block;
SEPARATE void take(int file) { block = (char*)malloc(2048); if (write(file, block, 1024) < 0) abort(); }
SEPARATE void rest() { usleep(2000); }
int main() { const int file = open("/dev/null", O_WRONLY); for (int i = 0; i < 10; ++i) take(file), rest(); }
`,
  );
  return record(["trace", "--io", "--memory"], build("busy", source));
});

pageTest(
  "a range filters the report's tables",
  () => pageOf(busyRecording()),
  "view=timeline",
  async (page) => {
    await page.getByRole("searchbox").fill("rest");
    for (let turn = 0; turn < 3; turn++) await page.keyboard.press("Enter");
    await follow(page, "Select its time");
    await page.getByRole("searchbox").fill("");
    await page.getByLabel("From, in seconds").fill("0");
    await tab(page, "Report");
    const rowIn = async (title, text) =>
      (await sectionOf(page, title).locator("tr", { hasText: text }).first().innerText()).split("\t");
    assert.equal((await rowIn("Functions", "take"))[2], "3");
    assert.deepEqual((await rowIn("Files", "write /dev/null")).slice(1, 3), ["3", "3.0 KiB"]);
    assert.deepEqual((await rowIn("Memory", "take")).slice(0, 2), ["6.0 KiB", "3"]);
    const [, ...filters] = (await page.locator(".report .notice code").innerText()).split(" ").slice(1);
    assert.equal(reportOn(...filters).functions.find(({ name }) => name === "take").calls, 3);
  },
);

function pageOfSource(name, text, mode) {
  const source = join(scratch, `${name}.cpp`);
  writeFileSync(
    source,
    `#include <fulcrum.h>\n#include <unistd.h>\n#include <mutex>\n#include <thread>\n#include "work.h"\n${text}`,
  );
  return pageOf(record(mode, build(name, source)));
}

const stuck = `std::mutex brief, forever;
int main() {
  brief.lock(), forever.lock();
  std::thread([] { brief.lock(), brief.unlock(), forever.lock(); }).detach();
  usleep(200000), brief.unlock(), usleep(100000), _exit(0);
}`;

pageTest(
  "a deadlock leads to the wait that never ended",
  () => pageOfSource("stuck", stuck, ["trace", "--locks"]),
  "",
  async (page) => {
    await followClaim(page, "never ended", "Timeline at");
    await shows(page, ".details h2", /mutex forever\s*wait/);
  },
);

const uneven = `SEPARATE void usual() { WORK_FOR(0.002); }
SEPARATE void fetch(int pause) { usleep(pause); asm volatile(""); }
int main() {
  fetch(300000);
  for (int i = 0; i < 20; ++i) { FULCRUM_BEGIN("job"); usual(); fetch(i == 12 ? 200000 : 100); FULCRUM_END("job"); }
}`;

pageTest(
  "a slow request leads to where it lost its time",
  () => pageOfSource("uneven", uneven, ["explain"]),
  "",
  async (page) => {
    await followClaim(page, "The slowest", "Timeline at");
    await shows(page, ".details .stack", "fetch");
    const [length, start] = secondsIn(await fact(page, "Time").innerText());
    assert.ok(length > 0.15 && start > 0.3, `${length} from ${start}`);
  },
);

pageTest(
  "a selection's command keeps the filter that the page was written with",
  () => pageOf(traced(), "--thread", "second", "--from", "0.01"),
  "view=report&range=0_99000000000",
  (page) => shows(page, ".report .notice code", "--from 0.01 --thread second --to 99 "),
);

pageTest("a thread filters the report's tables", tracedPage, "view=report", async (page) => {
  await page.locator(".threads summary").click();
  await page.getByRole("button", { name: /^only second/ }).click();
  const [time] = secondsIn(await sectionOf(page, "Waits for locks").locator("tr", { hasText: "baton" }).innerText());
  assertClose(time, reportOn(traced()).locks.find(({ name }) => name === "baton").wait_seconds);
  await sectionOf(page, "Locks held").getByText("baton").waitFor();
  assert.doesNotMatch(await page.locator(".report").innerText(), /early_step/);
});

pageTest("the metrics come last, and start folded", sampledPage, "view=timeline", async (page) => {
  const bottom = () => page.locator(".tracks").evaluate((tracks) => tracks.scrollTo(0, 1e5));
  await bottom();
  await assert.rejects(pointAt(page, " = "));
  await press(page, "Metrics");
  await pointAt(page, " = ");
});
