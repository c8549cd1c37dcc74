// Describes the compiler's types as JSON, in the format that descriptions.py documents.
//
// A type that mentions a type parameter is described as it was declared, and the rules evaluate
// it. One that mentions none is described as the compiler has evaluated it.
"use strict";

const UNMODELED = "unmodeled";
// Past these bounds a part of a type gets an id, or is left unmodeled.
const MAX_DEPTH = 10;
const MAX_PARTS = 10000;
const MAX_MEMBERS_IN_PLACE = 8;
const MAX_ALTERNATIVES = 1000;

const some = (list) => (list.length > 0 ? list : undefined);

/** Writes one reply. It knows which type parameters are in scope, and what they are called. */
class Describer {
  constructor(catalogue, checker) {
    this.ts = catalogue.ts;
    this.catalogue = catalogue;
    this.checker = checker;
    this.variables = new Map();
    this.enclosing = [];
    this.parts = 0;
    this.usesOfVariables = 0;
  }

  /** `defined` is the alias whose meaning is asked for, which must not be its own name. */
  type(type, defined) {
    const { TypeFlags: Flags } = this.ts;
    const { flags } = type;
    if (flags & Flags.Any) return type.intrinsicName === "any" ? "any" : UNMODELED;
    if (flags & Flags.Boolean) return "boolean";
    if (flags & Flags.ESSymbolLike) return "symbol";
    if (flags & Flags.Enum) return "number";
    if (flags & Flags.Literal) return this.literal(type);
    if (type.intrinsicName) return type.intrinsicName;
    if (flags & Flags.TypeParameter) {
      this.usesOfVariables++;
      return this.variables.has(type) ? ["variable", this.variables.get(type)] : UNMODELED;
    }
    const tooBig = this.enclosing.length > MAX_DEPTH || ++this.parts > MAX_PARTS;
    if (tooBig || (this.enclosing.includes(type) && !type.aliasSymbol)) return this.byId(type);
    this.enclosing.push(type);
    const isNamed = type.aliasSymbol && (type.aliasSymbol !== defined || this.enclosing.length > 1);
    const described = (isNamed && this.alias(type)) || this.compound(type);
    this.enclosing.pop();
    return described;
  }

  types(types) {
    return types.map((type) => this.type(type));
  }

  /** The type that a node of a declaration spells. */
  written(node) {
    return node && this.type(this.checker.getTypeFromTypeNode(node));
  }

  literal(type) {
    const { BigIntLiteral, BooleanLiteral, EnumLiteral } = this.ts.TypeFlags;
    const kind = type.freshType === type ? "fresh" : "literal";
    if (type.flags & BigIntLiteral) return "bigint";
    if (type.flags & BooleanLiteral) return [kind, type.intrinsicName === "true"];
    if (typeof type.value === "number" && !Number.isFinite(type.value)) return "number";
    if (!(type.flags & EnumLiteral)) return [kind, type.value];
    const owner = this.checker.getBaseTypeOfLiteralType(type).symbol;
    const enumeration = this.ts.isEnumMember(owner.valueDeclaration)
      ? owner.valueDeclaration.parent.symbol
      : owner;
    return [kind, type.value, this.catalogue.enterType(this.checker, enumeration)];
  }

  /** The type by the name of its alias, unless the compiler's evaluation of it says more. */
  alias(type) {
    const before = this.usesOfVariables;
    const given = this.types(type.aliasTypeArguments ?? []);
    const isRecursive = this.enclosing.indexOf(type) < this.enclosing.length - 1;
    if (given.length > 0 && this.usesOfVariables === before && !isRecursive) return undefined;
    return ["named", this.catalogue.enterType(this.checker, type.aliasSymbol), ...given];
  }

  compound(type) {
    const { TypeFlags: Flags } = this.ts;
    const { flags } = type;
    if (flags & Flags.Union) {
      if (type.types.length > MAX_ALTERNATIVES) return UNMODELED;
      // `origin` is the union as it was written, with the aliases among its members.
      return [
        "union",
        ...this.types(type.origin?.flags & Flags.Union ? type.origin.types : type.types),
      ];
    }
    if (flags & Flags.Intersection) return ["intersection", ...this.types(type.types)];
    if (flags & Flags.Substitution) {
      const base = this.type(type.baseType);
      return type.constraint.flags & Flags.Unknown ? ["operator", "NoInfer", base] : base;
    }
    if (flags & Flags.Index) return ["operator", "keyof", this.type(type.type)];
    if (flags & Flags.IndexedAccess)
      return ["operator", "index", ...this.types([type.objectType, type.indexType])];
    if (flags & Flags.StringMapping) return ["operator", type.symbol.name, this.type(type.type)];
    if (flags & Flags.TemplateLiteral) {
      const pieces = type.types.flatMap((part, place) => [
        this.type(part),
        ["literal", type.texts[place + 1]],
      ]);
      return ["operator", "template", ["literal", type.texts[0]], ...pieces];
    }
    if (flags & Flags.Conditional) return type.mapper ? UNMODELED : this.conditional(type.root);
    if (!(flags & Flags.Object)) return UNMODELED;
    if (!this.isGenericMapping(type))
      return this.object(type, type.aliasSymbol && this.enclosing.length === 1);
    return type.mapper ? UNMODELED : this.mapped(type.declaration);
  }

  conditional({ node, inferTypeParameters = [] }) {
    const [checked, otherwise] = [this.written(node.checkType), this.written(node.falseType)];
    return this.within(inferTypeParameters, (variables) => {
      const [pattern, then] = [this.written(node.extendsType), this.written(node.trueType)];
      return ["conditional", { checked, variables, pattern, then, otherwise }];
    });
  }

  mapped({ typeParameter, type, nameType, questionToken, readonlyToken }) {
    const { checker, ts } = this;
    const sign = (token) => token && (token.kind === ts.SyntaxKind.MinusToken ? -1 : 1);
    const keyed = (node) => (node?.operator === ts.SyntaxKind.KeyOfKeyword ? node.type : undefined);
    const { constraint } = typeParameter;
    const keys = checker.getTypeFromTypeNode(constraint);
    const source =
      keyed(constraint) ??
      (keys.isTypeParameter() ? keyed(keys.symbol.declarations[0].constraint) : undefined);
    const key = checker.getDeclaredTypeOfSymbol(typeParameter.symbol);
    const outer = { keys: this.type(keys), source: this.written(source) };
    return this.within([key], ([{ name }]) => [
      "mapped",
      {
        ...outer,
        variables: [{ name }],
        value: this.written(type) ?? "any",
        renamed: this.written(nameType),
        optional: sign(questionToken),
        readonly: sign(readonlyToken),
      },
    ]);
  }

  /** Whether this is a mapped type whose keys depend on a type parameter. */
  isGenericMapping(type) {
    if (!(type.objectFlags & this.ts.ObjectFlags.Mapped)) return false;
    // Listing the members makes the compiler work out `constraintType`, the type of the keys.
    this.checker.getPropertiesOfType(type);
    const { Instantiable, TemplateLiteral } = this.ts.TypeFlags;
    const isGeneric = (keys) =>
      (keys.flags & Instantiable & ~TemplateLiteral) !== 0 || keys.types?.some(isGeneric);
    if (!type.constraintType || isGeneric(type.constraintType)) return true;
    return type.declaration.nameType !== undefined && this.hasVariables;
  }

  get hasVariables() {
    return [...this.variables.values()].some((name) => name !== "this");
  }

  object(type, inPlace) {
    const { checker, ts } = this;
    if (checker.isTupleType(type)) return this.tuple(type);
    if (type.objectFlags & (ts.ObjectFlags.ClassOrInterface | ts.ObjectFlags.Reference)) {
      const { symbol, typeParameters } = type.target ?? type;
      const given = typeParameters
        ? checker.getTypeArguments(type).slice(0, typeParameters.length)
        : [];
      return ["named", this.catalogue.enterType(checker, symbol), ...this.types(given)];
    }
    const { Class, Enum, ValueModule } = ts.SymbolFlags;
    const isBig = checker.getPropertiesOfType(type).length > MAX_MEMBERS_IN_PLACE;
    if (
      type.symbol?.flags & (Class | Enum | ValueModule) ||
      (isBig && !inPlace && !this.hasVariables)
    )
      return this.byId(type);
    return ["object", this.shape(this.catalogue.contents(checker, type))];
  }

  /** An object type by an id of its own. Type parameters in it are then unmodeled. */
  byId(type) {
    const { checker, ts } = this;
    if (
      !(type.flags & ts.TypeFlags.Object) ||
      this.isGenericMapping(type) ||
      checker.isTupleType(type)
    )
      return UNMODELED;
    if (type.objectFlags & (ts.ObjectFlags.ClassOrInterface | ts.ObjectFlags.Reference)) {
      const { symbol, typeParameters = [] } = type.target ?? type;
      return [
        "named",
        this.catalogue.enterType(checker, symbol),
        ...typeParameters.map(() => UNMODELED),
      ];
    }
    return ["named", this.catalogue.enterObject(checker, type)];
  }

  tuple(type) {
    const { elementFlags, readonly, minLength, fixedLength } = type.target;
    const elements = this.types(this.checker.getTypeArguments(type).slice(0, elementFlags.length));
    const tail = elementFlags.slice(fixedLength);
    if (tail.length > 1) return UNMODELED;
    let rest = tail.length > 0 ? elements.pop() : undefined;
    if (tail[0] & this.ts.ElementFlags.Rest) rest = ["named", "Array", rest];
    return [
      "tuple",
      {
        elements,
        required: Math.min(minLength, fixedLength),
        rest,
        readonly: readonly || undefined,
      },
    ];
  }

  /** Members and signatures. The type of a member for which `isPutOff` holds is left out. */
  shape({ members, calls, constructs, indexes }, isPutOff = () => false) {
    return {
      members: some(
        [...members].map(([name, symbol]) => this.member(name, symbol, isPutOff(symbol))),
      ),
      calls: some(this.inOrderOfTrial(calls).map((signature) => this.signature(signature))),
      constructs: some(
        this.inOrderOfTrial(constructs).map((signature) => this.signature(signature)),
      ),
      indexes: some(
        indexes.map((info) => [this.type(info.keyType), this.type(info.type), info.isReadonly]),
      ),
    };
  }

  member(name, symbol, isPutOff) {
    const { checker, ts } = this;
    const { ModifierFlags, SymbolFlags } = ts;
    const declared = ts.getDeclarationModifierFlagsFromSymbol(symbol);
    const letters = {
      "?": symbol.flags & SymbolFlags.Optional,
      r: isReadonly(ts, symbol),
      m: symbol.flags & SymbolFlags.Method,
      g: symbol.flags & SymbolFlags.Accessor,
      a: declared & ModifierFlags.Abstract,
      "-": declared & ModifierFlags.Private || name.startsWith("#"),
      "#": declared & ModifierFlags.Protected,
    };
    const modifiers = Object.keys(letters)
      .filter((letter) => letters[letter])
      .join("");
    const type = isPutOff ? undefined : this.type(checker.getTypeOfSymbol(symbol));
    const setter = letters.g ? symbol.declarations?.find(ts.isSetAccessor) : undefined;
    const writes = this.written(setter?.parameters[0]?.type);
    const owner =
      symbol.parent?.flags & SymbolFlags.Class ? checker.getMergedSymbol(symbol.parent) : undefined;
    return {
      name,
      modifiers: modifiers || undefined,
      type,
      writes: JSON.stringify(writes) === JSON.stringify(type) ? undefined : writes,
      owner: owner && this.catalogue.enterType(checker, owner),
    };
  }

  /** A call tries overloads with a literal type first, then the last of merged declarations. */
  inOrderOfTrial(signatures) {
    let [owners, blocks] = [0, 0];
    const owner = (node) => node?.symbol && this.checker.getMergedSymbol(node.symbol);
    const places = signatures.map((signature, index) => {
      const [node, before] = [signature.declaration, signatures[index - 1]?.declaration];
      if (owner(node) !== owner(before)) owners++;
      if (node?.parent !== before?.parent) blocks++;
      const hasLiteral = signature.flags & this.ts.SignatureFlags.HasLiteralTypes;
      return hasLiteral ? { signature, owners: -1, blocks: 0 } : { signature, owners, blocks };
    });
    return places
      .sort((a, b) => a.owners - b.owners || b.blocks - a.blocks)
      .map(({ signature }) => signature);
  }

  /** Calls `describe` with type parameters in scope, and gives it their descriptions. */
  within(parameters, describe) {
    const outer = new Map(this.variables);
    for (const parameter of parameters) {
      let name = parameter.isThisType ? "this" : parameter.symbol.name;
      while ([...this.variables.values()].includes(name)) name += "'";
      this.variables.set(parameter, name);
    }
    const own = parameters.filter(({ isThisType }) => !isThisType);
    const described = describe(some(own.map((parameter) => this.variable(parameter))));
    this.variables = outer;
    return described;
  }

  variable(parameter) {
    const nodes = parameter.symbol.declarations ?? [];
    // This gives the bound of the bound. The bound as it is written is then in `constraint`.
    parameter.getConstraint();
    const isBounded = parameter.constraint?.flags && nodes.some((node) => node.constraint);
    const fallback = parameter.getDefault();
    const isConst = nodes.some(
      (node) => this.ts.getCombinedModifierFlags(node) & this.ts.ModifierFlags.Const,
    );
    return {
      name: this.variables.get(parameter),
      bound: isBounded ? this.type(parameter.constraint) : undefined,
      default: fallback && this.type(fallback),
      const: isConst || undefined,
    };
  }

  signature(signature) {
    const { checker, ts } = this;
    const { This, AssertsThis, AssertsIdentifier } = ts.TypePredicateKind;
    const { MethodDeclaration, MethodSignature, Constructor } = ts.SyntaxKind;
    return this.within(signature.typeParameters ?? [], (variables) => {
      // A parameter with a default also takes `undefined`, which its own type does not say.
      const parameters = signature.parameters.map((symbol, position) =>
        this.type(
          symbol.valueDeclaration?.initializer
            ? checker.getParameterType(signature, position)
            : checker.getTypeOfSymbol(symbol),
        ),
      );
      const rest = ts.signatureHasRestParameter(signature) ? parameters.pop() : undefined;
      const predicate = checker.getTypePredicateOfSignature(signature);
      return {
        variables,
        this:
          signature.thisParameter && this.type(checker.getTypeOfSymbol(signature.thisParameter)),
        parameters,
        required: signature.minArgumentCount,
        rest,
        returns: this.type(signature.getReturnType()),
        predicate: predicate && {
          position: [This, AssertsThis].includes(predicate.kind) ? -1 : predicate.parameterIndex,
          type: predicate.type && this.type(predicate.type),
          asserts: [AssertsThis, AssertsIdentifier].includes(predicate.kind) || undefined,
        },
        method:
          [MethodDeclaration, MethodSignature, Constructor].includes(signature.declaration?.kind) ||
          undefined,
      };
    });
  }
}

/** Whether a member or a variable may not be assigned. */
function isReadonly(ts, symbol) {
  const { Accessor, SetAccessor, EnumMember, Variable } = ts.SymbolFlags;
  const { flags, valueDeclaration } = symbol;
  return Boolean(
    ts.getCheckFlags(symbol) & ts.CheckFlags.Readonly ||
    ts.getDeclarationModifierFlagsFromSymbol(symbol) & ts.ModifierFlags.Readonly ||
    (flags & Variable &&
      valueDeclaration &&
      ts.getCombinedNodeFlags(valueDeclaration) & ts.NodeFlags.Const) ||
    (flags & Accessor && !(flags & SetAccessor)) ||
    flags & EnumMember,
  );
}

module.exports = { Describer, UNMODELED, isReadonly, some };
