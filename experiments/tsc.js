// Answers tsc.py: one JSON request a line on standard input, one JSON reply a line.
// Arguments: the folder of the `typescript` package, and the compiler's options as JSON.
"use strict";

const ts = require(process.argv[2]);
const settings = JSON.parse(process.argv[3]);
const { options } = ts.convertCompilerOptionsFromJson(settings.options, ".");

// Parsing the library is most of the compiler's start, so its files are kept between programs.
const library = new Map();
const libraryFolder = ts.getDirectoryPath(ts.normalizePath(ts.getDefaultLibFilePath(options)));

function compile(code, declarations) {
  const texts = new Map([
    ["/ambient.d.ts", settings.ambient + "\n" + declarations],
    ["/program.ts", code],
  ]);
  // A program sees itself and the library, never another file of this machine.
  const inLibrary = (name) => ts.getDirectoryPath(name) === libraryFolder;
  const readFile = (name) => (inLibrary(name) ? ts.sys.readFile(name) : texts.get(name));
  const host = {
    ...ts.createCompilerHost(options),
    readFile,
    fileExists: (name) => readFile(name) !== undefined,
    getSourceFile(name, version) {
      if (library.has(name)) return library.get(name);
      const text = readFile(name);
      const file = text === undefined ? undefined : ts.createSourceFile(name, text, version);
      if (inLibrary(name)) library.set(name, file);
      return file;
    },
  };
  return ts.createProgram([...texts.keys()], options, host);
}

function diagnostics({ code, declarations }) {
  const program = compile(code, declarations);
  const files = program.getRootFileNames().map((name) => program.getSourceFile(name));
  let found = files.flatMap((file) => program.getSyntacticDiagnostics(file));
  if (found.length === 0) {
    found = files.flatMap((file) => program.getSemanticDiagnostics(file));
    found.push(...program.getGlobalDiagnostics());
  }
  return found.map(({ code, file, start, messageText }) => ({
    code,
    line: file ? file.getLineAndCharacterOfPosition(start).line + 1 : 0,
    message: ts.flattenDiagnosticMessageText(messageText, " "),
  }));
}

function transpile({ code }) {
  const compilerOptions = { target: options.target, module: ts.ModuleKind.CommonJS };
  return ts.transpileModule(code, { compilerOptions }).outputText;
}

const actions = { diagnostics, transpile, version: () => ts.version };

require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    let reply;
    try {
      const request = JSON.parse(line);
      reply = { result: actions[request.action](request) };
    } catch (error) {
      reply = { failure: String(error) };
    }
    process.stdout.write(JSON.stringify(reply) + "\n");
  });
