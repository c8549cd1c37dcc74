// A project as the compiler sees it, with one file whose text we choose. Files are only read:
// the compiler's API loads no plugin and runs no script.
"use strict";

const path = require("node:path");

/** A mistake in the project, whose message is for the user. */
class UserError extends Error {}

const OLDEST_MAJOR_VERSION = 5;
// These complain that a tsconfig.json matches no file, but the file being written is one.
const NO_INPUTS = new Set([18002, 18003]);
// "This file is not a module": it can only be imported for its effects.
const NOT_A_MODULE = 2306;

class Project {
  /**
   * `folder` is the project's, and `config` its tsconfig.json. Where that is null, `options` are
   * the compiler's. `file` is the file being written. `ambient` is a further .d.ts text.
   */
  constructor(ts, { folder, config, options, file, ambient }) {
    if (parseInt(ts.version) < OLDEST_MAJOR_VERSION) {
      throw new UserError(
        `TypeScript ${ts.version} is too old. Set CHOPCHOP_TYPESCRIPT to the folder of a ` +
          `\`typescript\` package of version 5 or 6.`,
      );
    }
    this.ts = ts;
    this.folder = ts.normalizePath(folder);
    this.file = ts.normalizePath(file);
    this.ambientFile = `${this.folder}/__declarations__.d.ts`;
    this.sources = new Map();
    const parsed = config
      ? this.configurationOfFile(config)
      : { fileNames: [], ...ts.convertCompilerOptionsFromJson(options, this.folder) };
    // `noCheck` would make the compiler accept everything.
    this.options = { ...parsed.options, noCheck: false };
    // From version 6 on, the packages in `@types` are only read if the options ask for them.
    if (!config && parseInt(ts.version) > 5) this.options.types ??= ["*"];
    this.references = parsed.projectReferences;
    this.roots = [...new Set([...parsed.fileNames, this.file])];
    this.resolutions = ts.createModuleResolutionCache(this.folder, (name) => name, this.options);
    this.trials = ts.createModuleResolutionCache(this.folder, (name) => name, this.options);
    if (ambient) {
      this.roots.push(this.ambientFile);
      this.sources.set(this.ambientFile, this.globalDeclarations(ambient));
    }
  }

  readConfiguration(config) {
    const problems = [];
    const host = { ...this.ts.sys, onUnRecoverableConfigFileDiagnostic: (d) => problems.push(d) };
    const parsed = this.ts.getParsedCommandLineOfConfigFile(config, undefined, host);
    if (parsed) problems.push(...this.ts.getConfigFileParsingDiagnostics(parsed));
    const problem = problems.find(({ code }) => !NO_INPUTS.has(code));
    if (problem) throw new UserError(this.located(problem, config));
    return parsed;
  }

  /** A tsconfig.json may only list others. The one with the nearest files then applies. */
  configurationOfFile(config) {
    const top = this.readConfiguration(config);
    if (top.fileNames.length > 0) return top;
    const distance = (name) =>
      name === this.file ? 0 : path.relative(name, this.file).split(path.sep).length;
    const nearest = ({ fileNames }) =>
      fileNames.reduce((least, name) => Math.min(least, distance(name)), 1e9);
    const listed = (top.projectReferences ?? []).map((reference) =>
      this.readConfiguration(this.ts.resolveProjectReferencePath(reference)),
    );
    return listed.sort((a, b) => nearest(a) - nearest(b))[0] ?? top;
  }

  message({ messageText }) {
    return this.ts.flattenDiagnosticMessageText(messageText, " ").replace(/\s+/g, " ");
  }

  located(diagnostic, otherwise) {
    const { file, start } = diagnostic;
    const where = file
      ? `${file.fileName}, line ${file.getLineAndCharacterOfPosition(start).line + 1}`
      : otherwise;
    return `${where}: ${this.message(diagnostic)}`;
  }

  /** The declarations as a script, whose names are global even where it says `export`. */
  globalDeclarations(text) {
    const { ts } = this;
    const parse = (text) => ts.createSourceFile(this.ambientFile, text, ts.ScriptTarget.Latest);
    const source = parse(text);
    if (source.parseDiagnostics.length > 0) {
      const [problem] = source.parseDiagnostics;
      const { line } = source.getLineAndCharacterOfPosition(problem.start);
      throw new UserError(`declarations: line ${line + 1}: ${this.message(problem)}`);
    }
    const statements = source.statements.map((statement) => {
      if (ts.isImportDeclaration(statement)) {
        throw new UserError("declarations that import belong in a file of the project");
      }
      if (ts.isExportDeclaration(statement) || ts.isExportAssignment(statement)) return "";
      return statement.getText(source).replace(/^export\s+(default\s+)?(declare\s+)?/, "declare ");
    });
    return parse(statements.join("\n"));
  }

  /** The program in which the file has this text. Every other file is parsed only once. */
  program(text) {
    const { ts, options } = this;
    const base = ts.createCompilerHost(options);
    const host = {
      ...base,
      getCurrentDirectory: () => this.folder,
      getModuleResolutionCache: () => this.resolutions,
      // Referenced projects are read from their sources, so they need not have been built.
      useSourceOfProjectReferenceRedirect: () => true,
      fileExists: (name) => name === this.file || base.fileExists(name),
      getSourceFile: (name, how) => {
        if (name === this.file) return ts.createSourceFile(name, text, how);
        if (!this.sources.has(name)) {
          // Only in JavaScript do comments declare types.
          const jsDocParsingMode = /\.[cm]?ts$/.test(name)
            ? ts.JSDocParsingMode?.ParseNone
            : undefined;
          this.sources.set(name, base.getSourceFile(name, { ...how, jsDocParsingMode }));
        }
        return this.sources.get(name);
      },
    };
    const projectReferences = this.references;
    this.latest = ts.createProgram({
      rootNames: this.roots,
      options,
      host,
      projectReferences,
      oldProgram: this.latest,
    });
    return this.latest;
  }

  /** The names of the boolean options that are on, with those that `strict` stands for. */
  switchesThatAreOn() {
    const { ts, options } = this;
    const isOn = ({ name, strictFlag }) =>
      strictFlag ? ts.getStrictOptionValue(options, name) : options[name] === true;
    return ts.optionDeclarations.filter(isOn).map(({ name }) => name);
  }

  probe(text) {
    const program = this.program(text);
    return { program, checker: program.getTypeChecker(), source: program.getSourceFile(this.file) };
  }

  /** The project without the file's own declarations. */
  get surroundings() {
    if (!this.empty) {
      const empty = this.probe("export {};");
      const [problem] = empty.program.getGlobalDiagnostics();
      if (problem || !empty.source) {
        throw new UserError(
          this.located(problem ?? empty.program.getOptionsDiagnostics()[0], this.folder),
        );
      }
      this.empty = empty;
    }
    return this.empty;
  }

  ambientModules() {
    return this.surroundings.checker.getAmbientModules().map(({ name }) => name.slice(1, -1));
  }

  /** What `import * as all` and `import one` give, unless there is no such module. */
  imported(specifier) {
    // A new program takes far longer than finding that a file does not exist.
    const { ts, options } = this;
    const modes = [undefined, ts.ModuleKind.CommonJS, ts.ModuleKind.ESNext];
    const resolves = (mode) =>
      ts.resolveModuleName(specifier, this.file, options, ts.sys, this.trials, undefined, mode)
        .resolvedModule;
    const isAmbient = this.ambientModules().some((name) => {
      const [start, end] = name.split("*");
      return end === undefined
        ? name === specifier
        : specifier.startsWith(start) && specifier.endsWith(end);
    });
    if (!(isAmbient || this.references || modes.some(resolves))) return undefined;
    const quoted = JSON.stringify(specifier);
    const { program, checker, source } = this.probe(
      `import * as all from ${quoted}; import one from ${quoted};`,
    );
    const [whole, single] = source.statements;
    const symbol = checker.getSymbolAtLocation(whole.moduleSpecifier);
    const problem = program
      .getSemanticDiagnostics(source)
      .find(({ start }) => start === whole.moduleSpecifier.getStart(source));
    if (problem && !symbol && problem.code !== NOT_A_MODULE) return undefined;
    const all = checker.getSymbolAtLocation(whole.importClause.namedBindings.name);
    return { checker, symbol, all, one: checker.getSymbolAtLocation(single.importClause.name) };
  }

  /** The file's errors under the project's own options. Those of syntax hide all the others. */
  errors(text) {
    const program = this.program(text);
    const source = program.getSourceFile(this.file);
    let found = program.getSyntacticDiagnostics(source);
    const syntactic = found.length > 0;
    if (found.length === 0) found = program.getSemanticDiagnostics(source);
    if (found.length === 0 && (this.options.declaration || this.options.composite)) {
      found = program.getDeclarationDiagnostics(source);
    }
    // The compiler counts UTF-16 code units, and Python counts characters.
    let [units, characters] = [0, 0];
    return found
      .filter(({ category }) => category === this.ts.DiagnosticCategory.Error)
      .sort((a, b) => a.start - b.start)
      .map((diagnostic) => {
        characters += [...text.slice(units, diagnostic.start ?? 0)].length;
        units = diagnostic.start ?? 0;
        return {
          code: diagnostic.code,
          offset: characters,
          message: this.message(diagnostic),
          syntactic,
        };
      });
  }
}

module.exports = { Project, UserError };
