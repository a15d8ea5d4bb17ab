// What readers expect of any page: history, links, the keyboard, a narrow window, and assistive technology.
/* global axe, document, getComputedStyle */
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { follow, pageTest, press, shows, tab, testInBoth } from "../driving.js";
import { causalPage, coveragePage, diffPage, explainedPage, jobPage, sampledPage, tracedPage } from "../recordings.js";
import { pageOf, record, run, scratch } from "../support.js";

const focused = (page) =>
  page.evaluate(() => document.activeElement.getAttribute("aria-label") ?? document.activeElement.innerText);

testInBoth(
  "Back and Forward retrace every step, and the address holds the view",
  tracedPage,
  "view=timeline",
  async (page) => {
    await page.getByRole("searchbox").pressSequentially("lap");
    await page.keyboard.press("Enter");
    await follow(page, "Next", ".details");
    await follow(page, "Select its time");
    await page.goBack();
    await page.getByRole("button", { name: "Clear selection" }).waitFor({ state: "hidden" });
    await page.goBack();
    await shows(page, ".details", "number = 0");
    await page.goForward();
    await shows(page, ".details", "number = 1");
    const picture = () => page.locator(".tracks canvas").evaluate((canvas) => canvas.toDataURL());
    const before = await picture();
    await page.reload();
    await shows(page, ".details", "number = 1");
    assert.ok((await picture()) === before, "the timeline is as it was");
  },
);

testInBoth(
  "the keyboard reaches the timeline's items, and keeps its place",
  tracedPage,
  "view=timeline",
  async (page) => {
    await page.locator(".tracks canvas").focus();
    for (let row = 0; (await page.locator(".details h2", { hasText: /^early_step\s*call/ }).count()) === 0; row++) {
      assert.ok(row < 40, "the arrows never come to the call");
      await page.keyboard.press("ArrowDown");
    }
    const time = () => page.locator(".details dd").first().innerText();
    const first = await time();
    await page.keyboard.press("ArrowLeft");
    assert.notEqual(await time(), first);
    await page.keyboard.press("n");
    assert.equal(await time(), first);

    await page.keyboard.press("Tab");
    assert.equal(await focused(page), "Previous");
    await page.keyboard.press("Enter");
    assert.notEqual(await time(), first);
    assert.equal(await focused(page), "Previous");
    assert.equal(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle), "solid");

    await page.keyboard.press("4");
    await page.getByRole("button", { name: "Total", exact: true }).press("Enter");
    await page.locator("th[aria-sort]", { hasText: "Total" }).waitFor();
    assert.equal(await focused(page), "Total");
  },
);

// What sticks out of the window, or is cut off where it cannot be scrolled to. The Answer has the title's command too.
function hiddenParts() {
  const isCut = (element) =>
    element.scrollWidth > element.clientWidth + 1 && getComputedStyle(element).overflowX !== "visible";
  return [...document.querySelectorAll("body *:not(h1 *, input, svg *)")]
    .filter(
      (element) => isCut(element) || element.getBoundingClientRect().right > document.documentElement.clientWidth + 1,
    )
    .map((element) => `${element.tagName}.${element.className}`);
}

const axeSource = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

function fitsAndPassesAxe(tabs) {
  return async (page) => {
    await page.setViewportSize({ width: 900, height: 700 });
    await page.locator("table").first().waitFor();
    await page.evaluate(axeSource);
    for (const name of tabs) {
      await tab(page, name);
      if (name === "Timeline") await page.locator(".tracks canvas").press("ArrowDown");
      assert.deepEqual(await page.evaluate(hiddenParts), [], name);
      const { violations } = await page.evaluate(() => axe.run({ resultTypes: ["violations"] }));
      assert.deepEqual(
        violations.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 150)}`),
        [],
        name,
      );
    }
  };
}

const fits = "fits 900 pixels and passes axe";
testInBoth(
  `an explained run's page ${fits}`,
  explainedPage,
  "faster=5_50",
  fitsAndPassesAxe(["Answer", "What if", "Timeline"]),
);
pageTest(
  `a sampled run's page ${fits}`,
  sampledPage,
  "theme=dark",
  fitsAndPassesAxe(["Answer", "Flame graph", "Call tree", "Functions", "Source", "Report"]),
);
pageTest(`a job's page ${fits}`, jobPage, "range=0_99000000000", fitsAndPassesAxe(["Ranks", "Report"]));
pageTest(`a causal run's page ${fits}`, causalPage, "", fitsAndPassesAxe(["Causal", "Source"]));
pageTest(`a page of coverage ${fits}`, coveragePage, "", fitsAndPassesAxe(["Files", "Functions", "Source"]));
pageTest(`a page of changes ${fits}`, diffPage, "", fitsAndPassesAxe(["Changes"]));

function pageOfNamesakes() {
  const sources = { alpha: 1, omega: 5 };
  for (const [folder, lines] of Object.entries(sources)) {
    mkdirSync(join(scratch, folder));
    const unused = `void unused_${folder}(void) {\n${"  sink++;\n".repeat(lines)}}\n`;
    const main = folder === "alpha" ? "int main(void) { return sink; }\n" : "";
    writeFileSync(join(scratch, folder, "util.c"), `static volatile int sink;\n${unused}${main}`);
  }
  run("gcc", "-g", "alpha/util.c", "omega/util.c", "-o", "namesakes");
  return pageOf(record(["coverage"], "./namesakes"));
}

pageTest(
  "coverage has the most missed first, and tells files of one name apart",
  pageOfNamesakes,
  "view=source",
  async (page) => {
    await shows(page, ".text .current", "unused_omega");
    assert.deepEqual(await page.locator(".files a").allInnerTexts(), ["omega/util.c", "alpha/util.c"]);
    await press(page, "Functions");
    await shows(page, "tbody tr:first-child", /unused_omega\s*omega\/util.c:2/);
  },
);
