// What the name of a module can be, in an import of the file being written.
"use strict";

const path = require("node:path");

const SOURCE_EXTENSION = /(\.d)?\.([cm]?)[jt]sx?$/;
const MAX_PACKAGES = 60;

/** The installed packages, and the nearest package.json. */
function packagesOf({ ts, file, options }) {
  const [names, manifests] = [[], []];
  const inside = (folder) =>
    ts.sys
      .getDirectories(folder)
      .flatMap((name) =>
        name.startsWith("@")
          ? ts.sys.getDirectories(`${folder}/${name}`).map((inner) => `${name}/${inner}`)
          : [name],
      );
  ts.forEachAncestorDirectory(path.posix.dirname(file), (folder) => {
    names.push(...inside(`${folder}/node_modules`));
    names.push(...inside(`${folder}/node_modules/@types`).map(ts.unmangleScopedPackageName));
    if (ts.sys.fileExists(`${folder}/package.json`)) manifests.push(`${folder}/package.json`);
  });
  names.push(...(options.typeRoots ?? []).flatMap(inside));
  const manifest = manifests.length > 0 && ts.readConfigFile(manifests[0], ts.sys.readFile).config;
  return { names: names.filter((name) => !/^(\.|@types\/)/.test(name)), manifest: manifest || {} };
}

/** Every specifier that resolves is one of `whole`, or starts with one of `starts`. */
function beginnings(project) {
  const { ts, options } = project;
  const { names, manifest } = packagesOf(project);
  const packages = [...names, ...(typeof manifest.name === "string" ? [manifest.name] : [])];
  const patterns = [...project.ambientModules(), ...Object.keys(options.paths ?? {})];
  const starts = [".", "/", "#", ...packages.map((name) => `${name}/`)];
  starts.push(...patterns.filter((name) => name.includes("*")).map((name) => name.split("*")[0]));
  // These look for a name among the files of some folder.
  if (
    options.baseUrl ||
    ts.getEmitModuleResolutionKind(options) === ts.ModuleResolutionKind.Classic
  )
    starts.push("");
  return { whole: [...packages, ...patterns], starts };
}

function relativeSpecifiers({ ts, file, options, roots, ambientFile, surroundings }) {
  const resolution = ts.ModuleResolutionKind[ts.getEmitModuleResolutionKind(options)];
  const needsExtension =
    surroundings.source.impliedNodeFormat === ts.ModuleKind.ESNext &&
    /^Node(16|Next)$/.test(resolution);
  return roots
    .filter((name) => name !== file && name !== ambientFile)
    .map((name) => {
      const relative = path.posix.relative(path.posix.dirname(file), name);
      const stem = relative.replace(SOURCE_EXTENSION, (_, __, kind) =>
        needsExtension || kind ? `.${kind}js` : "",
      );
      return stem.startsWith("../") ? stem : `./${stem}`;
    });
}

/** The exports of the likely modules: the project's files, its dependencies and ambient modules. */
function likelyExports(project) {
  const { names, manifest } = packagesOf(project);
  const packages = Object.keys(manifest.dependencies ?? {});
  const used = (packages.length > 0 ? packages : names).filter((name) => name !== "typescript");
  const all = [
    ...relativeSpecifiers(project),
    ...used.slice(0, MAX_PACKAGES),
    ...project.ambientModules(),
  ];
  const specifiers = [...new Set(all)].filter((name) => !name.includes("*"));
  const text = specifiers.map((name) => `import {} from ${JSON.stringify(name)};`).join("");
  const { checker, source } = project.probe(text);
  const found = source.statements.flatMap(({ moduleSpecifier }) => {
    const module = checker.getSymbolAtLocation(moduleSpecifier);
    const symbols = module && checker.getExportsAndPropertiesOfModule(module);
    return module ? [[moduleSpecifier.text, symbols.map(({ name }) => name)]] : [];
  });
  return Object.fromEntries(found);
}

module.exports = { beginnings, likelyExports };
