// Tests that use a page as a reader does, by real clicks and keys.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, open } from "./support.js";

const browsers = new Map();
after(() => Promise.all([...browsers.values()].map(async (browser) => (await browser).close())));

// What is made only once, and only if it is wanted.
export function once(make) {
  let made;
  return () => (made ??= make());
}

function testIn(name, title, pathOf, fragment, body) {
  test(`${title}, in ${name}`, async () => {
    if (!browsers.has(name)) browsers.set(name, launch(name));
    const page = await open(await browsers.get(name), pathOf(), typeof fragment === "string" ? fragment : fragment());
    try {
      await body(page);
      assert.deepEqual(page.mishaps, []);
    } catch (error) {
      // The recording is new in each run, so this is all there is to go by.
      console.error(`${title} failed at ${page.url()}:\n${await page.locator(".details").allInnerTexts()}`);
      throw error;
    } finally {
      await page.close();
    }
  });
}

export const pageTest = (...rest) => testIn("chromium", ...rest);

// For what depends on the browser: pointers, keys, focus, history and layout.
export function testInBoth(...rest) {
  for (const name of ["chromium", "firefox"]) testIn(name, ...rest);
}

export const follow = (page, name, within = "body") => page.locator(within).getByRole("link", { name }).first().click();
export const tab = (page, name) => page.locator("nav").getByRole("button", { name, exact: true }).click();
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const shows = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
export const rowOf = (page, name) =>
  page.locator(".functions > .table tr", { has: page.getByRole("link", { name, exact: true }) });

export function secondsIn(text) {
  const units = { s: 1, ms: 1e-3, µs: 1e-6, ns: 1e-9 };
  return [...text.matchAll(/([\d.]+) ([mµn]?s)/g)].map(([, value, unit]) => value * units[unit]);
}

// The times in a row of the function table.
export async function timesOf(page, name) {
  return secondsIn(await rowOf(page, name).innerText());
}

export function assertClose(found, expected) {
  assert.ok(Math.abs(found - expected) <= expected / 100, `${found} is not ${expected}`);
}

export async function drag(page, selector, from, to) {
  const { x, y, width } = await page.locator(selector).boundingBox();
  await page.mouse.move(x + from * width, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + 10, { steps: 3 });
  await page.mouse.up();
  await page.waitForURL(/range=/);
  return /range=(\d+)_(\d+)/
    .exec(page.url())
    .slice(1)
    .map((time) => String(time / 1e9));
}

// Moves down the timeline, at that share of its width, until the pointer is on something that says `text`.
export async function pointAt(page, text, across = 0.5) {
  const { x, y, width, height } = await page.locator(".tracks canvas").boundingBox();
  const gutter = 190;
  const left = x + gutter + across * (width - gutter);
  for (let down = 30; down < height; down += 9) {
    await page.mouse.move(left, y + down);
    if (await page.getByRole("tooltip").filter({ hasText: text }).isVisible()) return [left, y + down];
  }
  assert.fail(`nothing says ${text}`);
}

export async function clickOn(page, text, across) {
  await page.mouse.click(...(await pointAt(page, text, across)));
}
