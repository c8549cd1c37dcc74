// Answers process.py: one JSON request a line on standard input, one JSON reply a line.
// A request is an array of an action and its arguments. The only argument of this script is the
// folder of the `typescript` package.
"use strict";

const readline = require("node:readline");
const { Worker } = require("node:worker_threads");

// The end of standard input ends an idle process. This thread ends one that is busy.
const WATCHDOG = `
  const parent = ${process.ppid};
  setInterval(() => process.ppid !== parent && process.kill(process.pid, "SIGKILL"), 500);`;
new Worker(WATCHDOG, { eval: true }).unref();

const ts = require(`${process.argv[2]}/lib/typescript.js`);
const { Catalogue } = require("./catalogue.js");
const { Project, UserError } = require("./project.js");
const { beginnings, likelyExports } = require("./specifiers.js");

let project, catalogue;

const actions = {
  open(settings) {
    project = new Project(ts, settings);
    catalogue = new Catalogue(ts, project);
    // The files are read while Python gets ready. A mistake shows again when they are asked for.
    setImmediate(() => reply(() => project.surroundings));
    return { version: ts.version, options: project.switchesThatAreOn() };
  },
  module: (specifier) => catalogue.module(specifier),
  beginnings: () => beginnings(project),
  likelyExports: () => likelyExports(project),
  names: (namespace) => catalogue.names(namespace),
  meanings: (namespace, name) => catalogue.meanings(namespace, name),
  heading: (id) => catalogue.heading(id),
  declaration: (id) => catalogue.declaration(id),
  member: (id, name) => catalogue.member(id, name),
  errors: (text) => project.errors(text),
};

function reply(action) {
  try {
    return { result: action() };
  } catch (error) {
    return error instanceof UserError ? { mistake: error.message } : { failure: String(error) };
  }
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const [action, ...parameters] = JSON.parse(line);
  process.stdout.write(JSON.stringify(reply(() => actions[action](...parameters))) + "\n");
});
