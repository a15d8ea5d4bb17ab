// Each view of the page, by itself.
/* global getComputedStyle, document */
import assert from "node:assert/strict";
import { appendFileSync, copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  assertClose,
  clickOn,
  drag,
  once,
  pageTest,
  pointAt,
  press,
  rowOf,
  shows,
  tab,
  testInBoth,
  timesOf,
} from "../driving.js";
import {
  causal,
  causalPage,
  coveragePage,
  cuda,
  cudaPage,
  diffPage,
  hottestClaim,
  partlyRun,
  sampled,
  sampledPage,
  traced,
  tracedPage,
} from "../recordings.js";
import { build, buildOddNames, fulcrum, pageOf, record, reportOn, root, run, scratch } from "../support.js";

pageTest("opens on the answer, which leads to the source", sampledPage, "", async (page) => {
  await shows(page, ".answer", hottestClaim);
  await shows(page, "dl", "./relay");
  await page.locator(".claim", { hasText: "Of your own lines" }).getByRole("link", { name: "See" }).click();
  await shows(page, ".text .current", /\d%.*WORK_FOR\(0.03\)/);
  await page.goBack();
  await shows(page, ".answer", hottestClaim);
});

pageTest(
  "function table has the report's figures, sorts, searches, and shows callers and callees",
  tracedPage,
  "view=functions",
  async (page) => {
    const expected = reportOn(traced()).functions.find(({ name }) => name === "late_step");
    assertClose((await timesOf(page, "late_step"))[1], expected.total_seconds);
    assert.equal(await rowOf(page, "late_step").locator("td").nth(2).innerText(), "10");
    await press(page, "Function");
    const names = await page.locator(".functions > .table td:nth-child(4)").allInnerTexts();
    assert.deepEqual(
      names,
      [...names].sort((a, b) => (a.toLowerCase() < b.toLowerCase() ? -1 : 1)),
    );

    await press(page, "Processor time");
    await page.keyboard.press("/");
    await page.keyboard.type("late_s");
    assert.equal(await page.locator(".functions > .table tbody tr").count(), 1);
    await rowOf(page, "late_step").getByRole("link").first().click();
    await page
      .locator(".callers")
      .getByRole("link", { name: /lambda/ })
      .click();
    await shows(page, ".callees", "late_step");
  },
);

testInBoth(
  "a range and a thread filter the other views as they do the report",
  sampledPage,
  "view=timeline",
  async (page) => {
    const [from, to] = await drag(page, ".tracks canvas", 0.3, 0.9);
    await press(page, "Functions");
    const expected = reportOn(sampled(), "--from", from, "--to", to).functions.find(
      ({ name }) => name === "early_step",
    );
    assertClose((await timesOf(page, "early_step"))[1], expected.total_seconds);
    await press(page, "Clear selection");
    await page.locator(".threads summary").click();
    await page.getByLabel(/^first/).uncheck();
    await page.reload();
    await rowOf(page, "late_step").waitFor();
    assert.equal(await rowOf(page, "early_step").count(), 0);
    await page.keyboard.press("Escape");
    await rowOf(page, "early_step").waitFor();
    await drag(page, ".strip", 0.97, 0.99);
    assert.equal(await rowOf(page, "early_step").count(), 0);
  },
);

// The range lies inside one call, so both of its edges cut that.
const slowest = once(() => reportOn(traced()).functions.find(({ name }) => name === "early_step").slowest[0]);
const edgeAt = (seconds) => Math.round(1e9 * (slowest().start_seconds + seconds));

pageTest(
  "a range cuts a call at its edges",
  tracedPage,
  () => `view=functions&range=${edgeAt(0.01)}_${edgeAt(0.0105)}`,
  async (page) => {
    assert.match(await rowOf(page, "early_step").innerText(), /500 µs/);
  },
);

pageTest("with no thread chosen there is no time", sampledPage, "view=functions", async (page) => {
  await rowOf(page, "early_step").waitFor();
  await page.locator(".threads summary").click();
  for (const name of [/^first/, /^second/, /^relay.*\d/]) await page.getByLabel(name).last().click();
  await page.waitForURL(/threads=none/, { timeout: 10_000 });
  assert.equal(await rowOf(page, "early_step").count(), 0);
});

testInBoth(
  "flame graph turns over, shows waits, zooms by click and by key, and keeps its view",
  sampledPage,
  "view=flame",
  async (page) => {
    await press(page, "Bottom-up");
    await page.locator(".flame").click({ position: { x: 20, y: 27 } });
    await page.reload();
    await shows(page, ".status", "early_step");
    await page.keyboard.press("ArrowDown");
    await shows(page, ".status", "lambda");
    await press(page, "Top-down");
    await press(page, "Waiting time");
    await page.getByRole("searchbox").fill("pthread_mutex_lock");
    await shows(page, ".controls", /[1-9]\d\.\d% is under a match/);
  },
);

pageTest(
  "timeline has locks, arrows, regions and counters, and zooms to one call",
  tracedPage,
  "view=timeline",
  async (page) => {
    await shows(page, ".controls", "holds every event");
    await page.getByRole("searchbox").fill("lap");
    await page.keyboard.press("Enter");
    await page.keyboard.press("Enter");
    await shows(page, ".details", "number = 1");
    // The search has put that lap in the middle, and its thread is the last.
    await page.locator(".tracks").evaluate((tracks) => tracks.scrollTo(0, 1e4));
    await clickOn(page, /^late_step[\d.]+ ms from(?!.*running for)/);
    await page.getByRole("link", { name: "Select its time" }).click();
    await page.locator(".tracks").evaluate((tracks) => tracks.scrollTo(0, 1e4));
    await pointAt(page, "laps = 1");
    await page.getByRole("searchbox").fill("");
    await press(page, "Functions");
    assert.equal(await rowOf(page, "late_step").locator("td").nth(2).innerText(), "1");

    await page.keyboard.press("Escape");
    await press(page, "Report");
    await shows(page, ".report h2", "Most contended locks");
    await shows(page, ".report td a", /held by .*relay.cpp/);
    await press(page, "Timeline");
    await page.getByRole("searchbox").fill("baton");
    await page.keyboard.press("Enter");
    await shows(page, ".details", "mutex baton");
    await press(page, "Whole run");
    await page.waitForURL((address) => !address.hash.includes("zoom"));
    const strokes = await page.locator(".tracks canvas").evaluate((canvas) => {
      const pen = canvas.getContext("2d");
      let [lines, stroked] = [0, 0];
      Object.assign(pen, { beginPath: () => (lines = 0), lineTo: () => lines++, stroke: () => (stroked += lines) });
      canvas.parentElement.dispatchEvent(new Event("scroll"));
      return stroked;
    });
    assert.ok(strokes >= 3, "an arrow has a shaft and two barbs");
  },
);

pageTest("the timeline's search finds a sampled function", sampledPage, "view=timeline", async (page) => {
  await page.getByRole("searchbox").fill("late_step");
  await page.keyboard.press("Enter");
  await shows(page, ".details", "late_step");
});

pageTest("the shares of the source files come to no more than the whole", sampledPage, "view=source", async (page) => {
  await shows(page, ".files", "relay.cpp");
  const shares = [...(await page.locator(".files").innerText()).matchAll(/([\d.]+)%/g)].map(([, share]) => +share);
  assert.ok(shares.length > 0 && shares.reduce((a, b) => a + b) < 100.5, String(shares));
});

pageTest("a device's time is a kind apart from its host's", cudaPage, "view=functions", async (page) => {
  const { functions, threads } = reportOn(cuda());
  const hosts = threads.filter(({ tid }) => tid < 1e9);
  const whole = hosts.reduce((sum, thread) => sum + thread.total_seconds, 0);
  const share = (100 * functions.find(({ name }) => name === "main").total_seconds) / whole;
  assert.ok((await rowOf(page, "main").innerText()).includes(`${share.toFixed(1)}%`), String(share));
  await shows(page, ".threads summary", new RegExp(`^${hosts.filter((one) => one.total_seconds > 0).length} active`));
  await press(page, "Time on devices");
  assert.equal(await rowOf(page, "main").count(), 0);
});

pageTest("causal curves are ranked, and a click goes to the line with its gain", causalPage, "", async (page) => {
  const [best, ...others] = reportOn(causal()).causal;
  const gain = best.curve.find(({ speedup }) => speedup === 50).gain.toFixed(1);
  await shows(page, ".answer", /Optimise .* If it took 50% less time/);
  await press(page, "Causal");
  assert.equal(await page.locator("article .band").count(), 1 + others.length);
  await shows(page, "article:first-child", `${gain}%`);
  await page.locator(".candidate.gain circle").first().click();
  await shows(page, ".listing .current", new RegExp(`${gain}%.*${best.line}`));
});

pageTest(
  "follows the system's theme until told otherwise",
  sampledPage,
  "view=nonsense&range=x&threads=99&focus=7_7&zoom=5&item=bar_0_9_x&transforms=hide99999_x&top=y&row=3",
  async (page) => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    await shows(page, "main", "The selection has no processor time");
    for (const key of "2345671") await page.keyboard.press(key);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    await page.locator("html[data-theme=dark]").waitFor();
    assert.notEqual(await background(), light);
    await page.keyboard.press("t");
    await page.reload();
    assert.equal(await background(), light);
  },
);

function oddPage() {
  return pageOf(record(["trace", "--sample", "--io"], buildOddNames(), "run", "</script><!--"));
}

pageTest("odd names stay text in every view", oddPage, "view=functions", async (page) => {
  for (const name of ["</script><img src=x onerror=alert(1)>", "=1+1", "a;b c", "<!--\ufffd"])
    await shows(page, ".functions", name);
  await page.locator(".threads summary").click();
  await shows(page, ".menu", "</script><img s");
  await tab(page, "Source");
  await shows(page, ".files", "onerror=alert(2)>.cpp");
  await tab(page, "Timeline");
  await page.getByRole("searchbox").fill("onerror");
  await page.keyboard.press("Enter");
  await shows(page, ".details", "<img src=x");
  for (const view of ["Flame graph", "Call tree", "Report", "Answer"]) await press(page, view);
  assert.equal(await page.locator("img").count(), 0);
});

function pageOfBriefHolds() {
  const source = join(scratch, "brief.cpp");
  const loop = "for (int i = 0; i < 3000; ++i) { lock.lock(); FIXED_WORK(0.01); lock.unlock(); FIXED_WORK(0.04); }";
  writeFileSync(source, `#include <mutex>\n#include "work.h"\nstd::mutex lock;\nint main() { ${loop} }\n`);
  return pageOf(record(["trace", "--locks"], build("brief", source)));
}

pageTest(
  "brief holds are drawn as high as their share of the time",
  pageOfBriefHolds,
  "view=timeline",
  async (page) => {
    await shows(page, ".controls", "holds every event");
    const heights = await page.locator(".tracks canvas").evaluate((canvas) => {
      const found = [];
      canvas.getContext("2d").fillRect = (x, y, width, height) => width < 4 && width > 1 && found.push(height);
      canvas.parentElement.dispatchEvent(new Event("scroll"));
      return found;
    });
    // A solid block is 17 high.
    assert.ok(heights.filter((height) => height > 2 && height < 9).length > 20, heights.join(" "));
  },
);

function pageOfEditedSource() {
  const source = join(scratch, "edited.cpp");
  copyFileSync(join(root, "tests/programs/relay.cpp"), source);
  const program = build("edited", source);
  run("sleep", "0.05");
  appendFileSync(source, "// More.\n");
  return pageOf(record(["sample"], program));
}

pageTest("a source that changed after the build is flagged and not shown", pageOfEditedSource, "", async (page) => {
  await shows(page, ".warnings", "edited.cpp changed after the build");
  await press(page, "Source");
  await shows(page, ".source", "changed after the build");
  await shows(page, ".listing", "in early_step");
  assert.doesNotMatch(await page.locator(".text .listing").innerText(), /WORK_FOR/);
});

function pageOfManyCalls() {
  return pageOf(record(["trace", "--every-call"], build("many_calls"), "1500000", "1"));
}

pageTest(
  "a page that merges calls says so, and still counts them all",
  pageOfManyCalls,
  "view=timeline",
  async (page) => {
    await shows(page, ".controls", /Bars shorter than \d+ .s are merged/);
    await press(page, "Functions");
    await shows(page, ".functions", "1,500,000");
  },
);

function pageCutShort() {
  writeFileSync(join(scratch, "short.html"), readFileSync(sampledPage()).subarray(0, -200));
  return join(scratch, "short.html");
}

pageTest("a page that was cut short says so", pageCutShort, "", (page) =>
  shows(page, ".notice", "may have been cut short"),
);

pageTest("coverage leads from a file to its missed lines", coveragePage, "", async (page) => {
  await shows(page, ".answer", /covered [\d.]+% of \d+ lines/);
  await page.getByRole("link", { name: "partly_run.cpp" }).click();
  await shows(page, "tr.missed.current", "// inlined, missed");
  await shows(page, "tr.ran", /^3.*\/\/ quarter/);
  await shows(page, "tr.partly", /1 \/ 2.*\/\/ one way/);
  await shows(page, "tr.excluded", "// excluded line");
  await press(page, "Functions");
  await shows(page, "tbody tr", /^012.*t::chooses/);
});

function coverageChangePage() {
  const runs = ["flow", "threads"].map((what) => record(["coverage"], partlyRun(), what));
  fulcrum("diff", ...runs, "-o", "change.html", "--no-open");
  return join(scratch, "change.html");
}

pageTest("a change in coverage marks its lines", coverageChangePage, "view=source", async (page) => {
  await shows(page, "tr", /^newly missed.*\/\/ quarter/);
  await shows(page, "tr", /^newly ran.*\/\/ in threads/);
});

pageTest("differential flame graph shows what got slower", diffPage, "", async (page) => {
  await shows(page, "tbody tr:first-child", /slower\s*late_step/);
  await page.locator(".flame").click({ position: { x: 20, y: 27 } });
  await shows(page, ".status", "slower");
  const [red, , blue] = await page
    .locator(".flame")
    .evaluate((canvas) => [...canvas.getContext("2d").getImageData(600, 9, 1, 1).data]);
  assert.ok(red > blue + 50);
  await page.locator(".flame").click({ position: { x: 600, y: 9 } });
  await shows(page, ".status", "slower");
});
