// The child of execution.py: reads a program and its tests from standard input, and runs both.
"use strict";
(() => {
  const { readFileSync, writeSync } = require("node:fs");
  const assert = require("node:assert");
  const request = JSON.parse(readFileSync(0, "utf8"));
  const exit = process.exit.bind(process);

  // This stops accidents, not attacks: the limits are those of the process.
  const requireAssert = (name) => {
    if (name === "assert" || name === "node:assert") return assert;
    throw Object.assign(new Error(name), { code: "MODULE_NOT_ALLOWED" });
  };
  for (const name of [...require("node:module").builtinModules, "fetch", "WebSocket", "require"]) {
    if (name !== "process" && name !== "console") delete globalThis[name];
  }
  for (const name of Object.keys(console)) console[name] = () => {};

  try {
    // The tests get a scope of their own, since the program may also define `test` or `assert`.
    const source = `${request.code}\n;(() => {\n${request.tests}\n})();`;
    const module = { exports: {} };
    new Function("require", "module", "exports", source)(requireAssert, module, module.exports);
  } catch (error) {
    // An assertion's message quotes the tests, which may not be ours to publish.
    const noMemory = /allocation failed/.test(error?.message);
    writeSync(2, noMemory ? "out of memory" : String(error?.code ?? error?.name ?? "thrown"));
    exit(1);
  }
  exit(request.passed);
})();
