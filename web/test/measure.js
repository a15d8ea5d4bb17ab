// Prints how quickly a page shows and redraws, in milliseconds, for the benchmark.
/* global requestAnimationFrame, document, KeyboardEvent, HashChangeEvent, dispatchEvent, history, setTimeout */
import { launch, open } from "./support.js";

async function measure() {
  const times = { zoom: [], selection: [], details: [], slider: [] };
  const timed = async (kind, act) => {
    await new Promise(requestAnimationFrame);
    const began = performance.now();
    act();
    // Reading a size and a pixel waits until all has really been laid out and drawn.
    document.body.getBoundingClientRect();
    document.querySelector("main canvas")?.getContext("2d").getImageData(0, 0, 1, 1);
    times[kind]?.push(performance.now() - began);
  };
  const key = (name) => () => document.body.dispatchEvent(new KeyboardEvent("keydown", { key: name, bubbles: true }));
  const go = (fragment) => () => {
    history.replaceState(null, "", `#${fragment}`);
    dispatchEvent(new HashChangeEvent("hashchange"));
  };

  await timed("", go("view=timeline"));
  for (const name of "w".repeat(25) + "s".repeat(25)) await timed("zoom", key(name));
  for (const name of ["ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "n"]) await timed("details", key(name));

  const end = 1e9 * document.querySelectorAll(".chosen input")[1].placeholder;
  const slowest = { time: 0 };
  for (const view of ["answer", "flame", "tree", "functions", "source", "timeline", "ranks", "report"]) {
    await timed("", go(`view=${view}`));
    for (const share of [0.9, 0.6, 0.3]) {
      await timed("selection", go(`view=${view}&range=${Math.round(end / 20)}_${Math.round(share * end)}`));
      if (times.selection.at(-1) > slowest.time) Object.assign(slowest, { time: times.selection.at(-1), view });
    }
  }

  await timed("", go("view=what-if"));
  const slider = document.querySelector(".slider input");
  for (const value of slider ? [10, 30, 50, 70, 90] : []) {
    await timed("slider", () => Object.assign(slider, { value }).dispatchEvent(new Event("input")));
    const began = performance.now() - times.slider.at(-1);
    while (document.querySelector("[aria-busy=true]")) await new Promise((done) => setTimeout(done));
    (times.prediction ??= []).push(performance.now() - began);
  }
  const summaries = Object.entries(times)
    .filter(([, all]) => all.length > 0)
    .map(([kind, all]) => [kind, { median: all.sort((a, b) => a - b)[all.length >> 1], worst: all.at(-1) }]);
  return { ...Object.fromEntries(summaries), slowest_view: slowest.view };
}

const browser = await launch();
const page = await open(browser, process.argv[2]);
await page.getByRole("button", { name: "Timeline" }).waitFor();
const [answer, whole] = await page.evaluate(() => [
  performance.getEntriesByName("first-contentful-paint")[0].startTime,
  performance.now(),
]);
console.log(JSON.stringify({ answer, whole, ...(await page.evaluate(measure)) }));
await browser.close();
