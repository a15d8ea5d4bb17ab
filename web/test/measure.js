// Prints how quickly a page shows and zooms, in milliseconds, for the benchmark.
/* global requestAnimationFrame, document, KeyboardEvent, dispatchEvent */
import { launch, open } from "./support.js";

const browser = await launch();
const page = await open(browser, process.argv[2]);
await page.getByRole("button", { name: "Timeline" }).click();
const [first, whole] = await page.evaluate(() => [
  performance.getEntriesByName("first-contentful-paint")[0].startTime,
  performance.now(),
]);
const redraws = await page.evaluate(async () => {
  const times = [];
  for (const key of "w".repeat(25) + "s".repeat(25)) {
    await new Promise(requestAnimationFrame);
    const began = performance.now();
    dispatchEvent(new KeyboardEvent("keydown", { key }));
    // Reading a pixel waits until all has really been drawn.
    document.querySelector(".tracks canvas").getContext("2d").getImageData(0, 0, 1, 1);
    times.push(performance.now() - began);
  }
  return times.sort((a, b) => a - b);
});
console.log(JSON.stringify({ first_view: first, timeline: whole, median_zoom: redraws[25], worst_zoom: redraws[49] }));
await browser.close();
