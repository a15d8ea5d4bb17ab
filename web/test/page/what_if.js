// The page's replay is a second implementation, so it is held to the report's figures on every kind of wait.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { follow, pageTest, shows, testInBoth } from "../driving.js";
import { explainedPage } from "../recordings.js";
import { build, pageOf, record, reportOn, root, run, scratch } from "../support.js";

// By the command that the page gives, as a shell reads it.
async function assertAgrees(page) {
  await page.locator(".what-if[aria-busy=false]").waitFor();
  const command = await page.locator(".what-if .notice code").innerText();
  const [, , ...options] = run("sh", "-c", `printf '%s\\n' ${command}`).trimEnd().split("\n");
  const { summary, scenario } = reportOn(...options);
  const figures = /[\d.]+% (less|more) time \(.* to .*\)/;
  const expected = figures.exec(summary.find(({ kind }) => kind === "scenario").text.split("the run would")[1])[0];
  assert.equal(figures.exec(await page.locator(".outcome").innerText())[0], expected);
  const shares = await page.locator(".what-if tbody .bar").allInnerTexts();
  assert.ok(shares.length > 0);
  assert.deepEqual(
    shares,
    scenario.critical_path.slice(0, shares.length).map(({ share }) => `${share.toFixed(1)}%`),
  );
}

testInBoth("a prediction leads to its sliders, which give the report's figures", explainedPage, "", async (page) => {
  await follow(page, "Try other figures");
  await shows(page, ".slider", /early_step\s*50% less/);
  await assertAgrees(page);
  const before = await page.locator(".what-if canvas").evaluate((canvas) => canvas.toDataURL());

  const slider = page.getByRole("slider", { name: "late_step" });
  const { x, y, width, height } = await slider.boundingBox();
  await page.mouse.move(x + 8, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + 0.7 * width, y + height / 2, { steps: 5 });
  await page.mouse.up();
  await shows(page, ".slider", /late_step\s*[67]\d% less/);
  await page.getByRole("slider", { name: "processors" }).press("Home");
  await assertAgrees(page);
  assert.notEqual(await page.locator(".what-if canvas").evaluate((canvas) => canvas.toDataURL()), before);
});

function pool() {
  const source = join(scratch, "pool.cpp");
  writeFileSync(
    source,
    `#include <condition_variable>
#include <shared_mutex>
#include <thread>
#include <vector>
#include "work.h"
std::mutex guard;
std::shared_mutex table;
std::condition_variable filled;
int jobs, taken;
SEPARATE void look_up() { const std::shared_lock hold(table); WORK_FOR(0.0006); }
SEPARATE void update() { const std::unique_lock hold(table); WORK_FOR(0.0004); }
SEPARATE void produce() { WORK_FOR(0.0005); }
void serve() {
    for (int job = 0; job < 197; look_up(), job % 3 == 0 ? update() : void()) {
        std::unique_lock hold(guard);
        filled.wait(hold, [] { return jobs > taken; });
        job = taken++;
    }
}
int main() {
    const std::jthread a(serve), b(serve), c(serve);
    for (int i = 0; i < 200; ++i) { produce(); const std::lock_guard hold(guard); ++jobs; filled.notify_one(); }
}
`,
  );
  return record(["explain"], build("pool", source));
}

const recordings = {
  "a recording of the first format": () => join(root, "tests/recordings/explain-format-1.fulcrum"),
  "a pool of threads with locks": pool,
  "a pipeline of real programs": () => record(["explain"], "sh", "-c", "seq 900000 | gzip -1 | cksum; sleep 0.02"),
};

for (const [title, make] of Object.entries(recordings)) {
  pageTest(
    `the sliders give the report's figures for ${title}`,
    () => pageOf(make()),
    "view=what-if",
    async (page) => {
      const sliders = page.getByRole("slider");
      await sliders.first().fill("70");
      await assertAgrees(page);
      await sliders.nth(1).fill("100");
      await page.getByRole("slider", { name: "processors" }).press("End");
      await assertAgrees(page);
    },
  );
}
