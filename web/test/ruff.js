// Lints Python files and checks their format. Debian 12 has no ruff, so this uses its makers' WebAssembly build.
//
//   node ruff.js [--fix] FILE...
import ruff from "@astral-sh/ruff-wasm-nodejs";
import { readFileSync, writeFileSync } from "node:fs";

const settings = { "line-length": 120, lint: { select: ["E", "F", "B", "I", "UP"] } };
const workspace = new ruff.Workspace(settings, ruff.PositionEncoding.Utf16);
const fixes = process.argv.includes("--fix");

for (const path of process.argv.slice(2).filter((word) => word !== "--fix")) {
  if (fixes) writeFileSync(path, workspace.format(readFileSync(path, "utf8")));
  const text = readFileSync(path, "utf8");
  const faults = workspace.check(text).map((one) => `${one.start_location.row}: ${one.code} ${one.message}`);
  if (workspace.format(text) !== text) faults.push("1: not formatted; --fix does that");
  for (const fault of faults) console.error(`${path}:${fault}`);
  if (faults.length > 0) process.exitCode = 1;
}
