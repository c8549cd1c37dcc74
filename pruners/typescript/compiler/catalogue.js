// Gives namespaces and named types an id, under which their contents can be asked for later.
// Nothing is described before it is asked for. descriptions.py documents the replies.
"use strict";

const { Describer, UNMODELED, isReadonly, some } = require("./describer.js");

const GLOBAL = "globalThis";

class Catalogue {
  constructor(ts, project) {
    this.ts = ts;
    this.project = project;
    this.ids = new Map();
    this.entries = new Map();
  }

  /** The id of `key`. A new one is `name`, with a number if that is taken. */
  enter(key, name, entry) {
    if (!this.ids.has(key)) {
      let id = name;
      for (let count = 2; this.entries.has(id) || id === GLOBAL; count++) id = `${name} ${count}`;
      this.ids.set(key, id);
      this.entries.set(id, entry);
    }
    return this.ids.get(key);
  }

  /** Each import has a checker of its own. All of them agree on where a symbol is declared. */
  key(kind, symbol) {
    const [first] = symbol.declarations ?? [];
    return first ? `${kind} ${first.getSourceFile().fileName} ${first.pos} ${first.kind}` : symbol;
  }

  enterNamespace(checker, symbol) {
    if (symbol.name === GLOBAL && !symbol.declarations?.length) return GLOBAL;
    const list = () => checker.getExportsOfModule(symbol).map((inner) => [inner.name, inner]);
    return this.enter(this.key("namespace", symbol), `namespace ${symbol.name}`, { checker, list });
  }

  /** An interface, class, alias or enum. The id of a global one is its name. */
  enterType(checker, symbol) {
    const name = this.ts.symbolName(symbol.declarations?.[0]?.localSymbol ?? symbol);
    const isGlobal =
      checker.resolveName(name, undefined, this.ts.SymbolFlags.Type, false) === symbol;
    return this.enter(this.key("type", symbol), isGlobal ? name : `.${name}`, {
      checker,
      symbol,
      name,
    });
  }

  /** An object type that has no name as a type, such as that of a module or of a class itself. */
  enterObject(checker, type) {
    const own = type.symbol
      ? this.ts.symbolName(type.symbol.valueDeclaration?.localSymbol ?? type.symbol)
      : "__type";
    const name =
      type.aliasSymbol?.name ??
      (own.startsWith("__") ? "object" : `typeof ${own.replace(/^".*[/]/, '"')}`);
    return this.enter(type, `.${name}`, { checker, type, name });
  }

  module(specifier) {
    const found = this.project.imported(specifier);
    if (!found) return null;
    const { checker, symbol, all, one } = found;
    // The compiler takes every import from a module without declarations as `any`.
    if (!symbol || this.ts.isShorthandAmbientModuleSymbol(symbol)) return { value: UNMODELED };
    const list = () => {
      const named = checker
        .getExportsAndPropertiesOfModule(symbol)
        .map((inner) => [inner.name, inner]);
      const hasDefault = !checker.isUnknownSymbol(checker.getAliasedSymbol(one));
      return hasDefault ? [...named, ["default", one]] : named;
    };
    const id = this.enter(`module ${specifier}`, `module ${specifier}`, { checker, list });
    return {
      namespace: id,
      value: new Describer(this, checker).type(checker.getTypeOfSymbol(all)),
    };
  }

  namespace(id) {
    if (id === GLOBAL && !this.entries.has(id)) {
      const { checker, source } = this.project.surroundings;
      const { Value, Type, Namespace, Alias } = this.ts.SymbolFlags;
      const symbols = checker.getSymbolsInScope(source, Value | Type | Namespace | Alias);
      const list = () =>
        symbols.filter(({ name }) => !name.startsWith('"')).map((symbol) => [symbol.name, symbol]);
      this.entries.set(id, { checker, list });
    }
    const entry = this.entries.get(id);
    entry.symbols ??= new Map(entry.list());
    return entry;
  }

  /** A symbol can be an alias and have a meaning of its own. This finds who has `meaning`. */
  withMeaning(checker, symbol, meaning) {
    if (symbol.flags & meaning) return symbol;
    if (!(symbol.flags & this.ts.SymbolFlags.Alias)) return undefined;
    const target = checker.getAliasedSymbol(symbol);
    return checker.isUnknownSymbol(target) || target.flags & meaning ? target : undefined;
  }

  names(id) {
    return [...this.namespace(id).symbols.keys()];
  }

  meanings(id, name) {
    const { checker, symbols } = this.namespace(id);
    const { Value, Type, Namespace, Variable } = this.ts.SymbolFlags;
    const [value, type, namespace] = [Value, Type, Namespace].map((meaning) =>
      this.withMeaning(checker, symbols.get(name), meaning),
    );
    return {
      value: value && new Describer(this, checker).type(checker.getTypeOfSymbol(value)),
      mutable: (value && value.flags & Variable && !isReadonly(this.ts, value)) || undefined,
      type: type && this.enterType(checker, type),
      namespace:
        namespace && !checker.isUnknownSymbol(namespace)
          ? this.enterNamespace(checker, namespace)
          : undefined,
    };
  }

  /** The members and signatures of an object type. An interface or class has only its own. */
  contents(checker, type) {
    const { Call, Construct } = this.ts.SignatureKind;
    const all = checker.getPropertiesOfType(type);
    const members = (type.declaredProperties ?? all).map((symbol) => {
      const key = /^__@(.*)@\d+$/.exec(symbol.escapedName);
      return [key ? `[Symbol.${key[1]}]` : this.ts.symbolName(symbol), symbol];
    });
    return {
      members: new Map(members),
      calls: type.declaredCallSignatures ?? checker.getSignaturesOfType(type, Call),
      constructs: type.declaredConstructSignatures ?? checker.getSignaturesOfType(type, Construct),
      indexes: type.declaredIndexInfos ?? checker.getIndexInfosOfType(type),
    };
  }

  /** What must be known of an id before its declaration is asked for. */
  heading(id) {
    const { symbol, name } = this.entries.get(id);
    const { Class, Interface } = this.ts.SymbolFlags;
    const file = symbol?.declarations?.[0]?.getSourceFile();
    return {
      name,
      alias: !(symbol?.flags & (Class | Interface)) || undefined,
      standard:
        (file && this.project.surroundings.program.isSourceFileDefaultLibrary(file)) || undefined,
    };
  }

  /** Calls `describe` in the scope of an id's type parameters, with a describer and the type. */
  open(id, describe) {
    const { checker, symbol, type: object } = this.entries.get(id);
    const describer = new Describer(this, checker);
    const type = object ?? checker.getDeclaredTypeOfSymbol(symbol);
    const isAlias = symbol?.flags & this.ts.SymbolFlags.TypeAlias;
    const parameters = isAlias
      ? checker.getLocalTypeParametersOfClassOrInterfaceOrTypeAlias(symbol)
      : type.thisType && [...(type.typeParameters ?? []), type.thisType];
    return describer.within(parameters ?? [], (variables) => describe(describer, type, variables));
  }

  declaration(id) {
    const { checker, symbol } = this.entries.get(id);
    const { Alias, Class, Enum, Function, Interface, Method, ValueModule } = this.ts.SymbolFlags;
    return this.open(id, (describer, type, variables) => {
      if (symbol && !(symbol.flags & (Class | Interface))) {
        const members = symbol.flags & Enum ? this.enumerated(checker, symbol) : undefined;
        return { variables, body: this.aliased(describer, symbol, type), enumerated: members };
      }
      const isModule = !symbol && type.symbol?.flags & ValueModule;
      const isPutOff = ({ flags }) => isModule || flags & (Alias | Function | Method);
      const shape = describer.shape(this.contents(checker, type), isPutOff);
      const origin = !symbol && type.symbol?.flags & Class ? this.origin(checker, type) : undefined;
      const bases = symbol && some(describer.types(checker.getBaseTypes(type)));
      return {
        variables,
        body: ["object", { ...shape, origin }],
        bases,
        this: type.thisType && true,
      };
    });
  }

  aliased(describer, symbol, type) {
    const { checker, ts } = describer;
    if (checker.isUnknownSymbol(symbol)) return UNMODELED;
    const given = [...describer.variables.keys()];
    if (type.intrinsicName === "intrinsic")
      return ["operator", symbol.name, ...describer.types(given)];
    // The compiler forgets that a generic alias was defined as another one, but its text says so.
    const node = symbol.declarations.find(ts.isTypeAliasDeclaration)?.type;
    if (given.length > 0 && node && ts.isTypeReferenceNode(node) && node.typeArguments) {
      const named = checker.getSymbolAtLocation(node.typeName);
      const other = named && this.withMeaning(checker, named, ts.SymbolFlags.TypeAlias);
      const count =
        other && checker.getLocalTypeParametersOfClassOrInterfaceOrTypeAlias(other)?.length;
      if (count === node.typeArguments.length) {
        return [
          "named",
          this.enterType(checker, other),
          ...node.typeArguments.map((part) => describer.written(part)),
        ];
      }
    }
    return describer.type(type, type.aliasSymbol && symbol);
  }

  enumerated(checker, symbol) {
    const members = checker
      .getExportsOfModule(symbol)
      .filter(({ flags }) => flags & this.ts.SymbolFlags.EnumMember);
    return members
      .map(({ name, valueDeclaration }) => [name, checker.getConstantValue(valueDeclaration)])
      .filter(([, value]) => value !== undefined);
  }

  /** Whether a class can be constructed from outside: "class", or else the reason why not. */
  origin(checker, type) {
    const { ts } = this;
    const [first] = checker.getSignaturesOfType(type, ts.SignatureKind.Construct);
    const modifiers = first?.declaration && ts.getCombinedModifierFlags(first.declaration);
    if (modifiers & ts.ModifierFlags.Private) return "private";
    if (first?.flags & ts.SignatureFlags.Abstract) return "abstract";
    return modifiers & ts.ModifierFlags.Protected ? "protected" : "class";
  }

  member(id, name) {
    return this.open(id, (describer, type) => {
      const symbol = this.contents(describer.checker, type).members.get(name);
      return describer.type(describer.checker.getTypeOfSymbol(symbol));
    });
  }
}

module.exports = { Catalogue };
