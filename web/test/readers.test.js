// Exports that are read back by speedscope and by Coz's plotter.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { runInNewContext } from "node:vm";
import { buildOddNames, fulcrum, launch, open, record, reportOn, root, scratch } from "./support.js";

const recording = record(["trace", "--sample"], buildOddNames(), "run");
const browser = await launch();
after(() => browser.close());

async function sandwichOf(name, ...options) {
  fulcrum("export", recording, "-o", name, ...options);
  const page = await open(browser, join(root, "web/node_modules/speedscope/dist/release/index.html"));
  await page.locator("input[type=file]").setInputFiles(join(scratch, name));
  await page.getByText("Sandwich").click();
  await page.locator("table", { hasText: "%" }).first().waitFor();
  return page.locator("body").innerText();
}

test("speedscope opens its own format", async () => {
  assert.match(
    await sandwichOf("odd.speedscope.json", "--format", "speedscope", "--thread", "a;b c"),
    /ms \(.*%\)\s+a;b c/,
  );
  const { profiles } = JSON.parse(readFileSync(join(scratch, "odd.speedscope.json"), "utf8"));
  assert.deepEqual(
    profiles.slice(0, 3).map(({ type }) => type),
    ["evented", "evented", "sampled"],
  );
  const expected = reportOn(recording).sampled.threads.find(({ name }) => name === "a;b c").self_seconds;
  assert.ok(Math.abs(profiles[2].weights.reduce((a, b) => a + b) / 1e9 - expected) < 1e-8);
});

test("speedscope opens folded stacks", async () => {
  const shown = await sandwichOf("odd.txt", "--format", "folded");
  for (const name of ["</script><img src=x onerror=alert(1)>", "=1+1", "a:b c"]) assert.ok(shown.includes(name), name);
});

test("Coz's plotter draws the report's curves", () => {
  const causal = join(root, "tests/recordings/causal-format-1.fulcrum");
  const Profile = runInNewContext(readFileSync("/usr/share/coz-profiler/viewer/js/profile.js", "utf8") + "\nProfile");
  const plots = new Profile(
    fulcrum("export", causal, "--format", "coz", "-o", "-"),
    null,
    null,
    null,
    assert.fail,
  ).getSpeedupData(2);
  const expected = reportOn(causal).causal;
  assert.equal(plots.length, expected.length);
  for (const { by, file, line, function: name, curve } of expected) {
    const { measurements } = plots.find((plot) => plot.name === (by === "line" ? `${file}:${line}` : name))
      .progress_points[0];
    for (const { speedup, gain } of curve)
      assert.ok(
        Math.abs(100 * measurements.find((one) => one.speedup === speedup / 100).progress_speedup - gain) < 0.01,
      );
  }
});
