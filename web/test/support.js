// Recording real programs with the real command, and opening their pages in a browser.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const scratch = mkdtempSync(join(tmpdir(), "fulcrum-test-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

export function run(program, ...words) {
  return execFileSync(program, words, { cwd: scratch, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });
}

export function fulcrum(...words) {
  return run(process.env.FULCRUM ?? join(root, "build/bin/fulcrum"), ...words);
}

export function build(name, source = join(root, "tests/programs", `${name}.cpp`)) {
  run(
    "g++",
    "-std=c++20",
    "-O2",
    "-g",
    "-pthread",
    "-I",
    join(root, "include"),
    "-I",
    join(root, "tests/programs"),
    source,
    "-o",
    name,
  );
  return `./${name}`;
}

// A program whose functions have names that are markup, formulas or not UTF-8.
export function buildOddNames() {
  run(process.env.EMULATOR ?? "env", build("odd_names"), "copy", "odd");
  return "./odd";
}

let recordings = 0;

export function record(mode, ...program) {
  const path = join(scratch, `${++recordings}.fulcrum`);
  fulcrum(...mode, "-o", path, "--", ...program);
  return path;
}

export function reportOn(...words) {
  return JSON.parse(fulcrum("report", "--json", ...words));
}

export function pageOf(recording, ...options) {
  const path = join(scratch, `${++recordings}.html`);
  fulcrum("view", recording, "--no-open", "-o", path, ...options);
  return path;
}

// Firefox is Debian's own, driven by WebDriver BiDi.
export function launch(name = "chromium") {
  const found = (names) => run("sh", "-c", `command -v ${names.join(" || command -v ")}`).trim();
  return name === "firefox"
    ? firefox.launch({
        channel: "moz-firefox",
        executablePath: process.env.FIREFOX ?? found(["firefox-esr", "firefox"]),
      })
    : chromium.launch({ executablePath: process.env.CHROMIUM ?? found(["chromium"]), args: ["--disable-quic"] });
}

// `mishaps` collects script errors, dialogs and any use of the network.
export async function open(browser, path, fragment = "") {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, offline: true });
  const address = pathToFileURL(path).href;
  page.mishaps = [];
  page.on("pageerror", (error) => page.mishaps.push(error.stack));
  page.on("dialog", (dialog) => page.mishaps.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.url().startsWith(address) || page.mishaps.push(request.url()));
  await page.goto(`${address}#${fragment}`);
  return page;
}
