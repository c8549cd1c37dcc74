"""Constants, operators, casts and assignments."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, Final

from chopchop.rules import Refused, narrow, prefer, require, rule, through, word

from . import hints, operators
from .access import assigned_mark
from .ambiguities import after_less, like_a_type
from .annotations import annotated, annotation_of, literal_type
from .assignability import assignable, best
from .facts import THIS_PATH, NarrowedType
from .filters import defined, missing
from .judgements import checked, expression_case, extended, suffix_case, typed
from .mentions import names_assigned, words_in
from .narrowing import assigned, branches, grown_by, narrowed, unfolded, updated
from .operators import LOGICAL, NUMBERS, NUMERIC, PRINTABLE
from .protocols import element_of
from .regex_literals import REGEX_LITERAL
from .scopes import NO_NAMES, FlowScope, Notes, Site, joined
from .shapes import constraint_of, shape_of
from .syntax import Tree, ast
from .types import (
    ANY,
    BIGINT,
    NEVER,
    NULL,
    NUMBER,
    STRING,
    TRUE,
    UNASSIGNED,
    UNDEFINED,
    UNMODELED,
    WILD,
    Array,
    LiteralType,
    Operator,
    Type,
    members,
)
from .unions import base, primitive, regular
from .wants import (
    CALLED_AT_ONCE,
    CONDITION,
    DISCARDED,
    FROZEN,
    OPERAND,
    Form,
    Iterated,
    Typed,
    TypeWant,
    guided,
    readable,
)
from .world import TypeWorld

_OPERATORS: Final = {
    "EITHER": ("||",),
    "COALESCE": ("??",),
    "BOTH": ("&&",),
    "BITWISE": ("|", "&", "^"),
    "EQUALITY": ("===", "!==", "==", "!="),
    "RELATION": ("<", ">", "<=", ">=", ">\n", ">\r", "in", "instanceof"),
    "SHIFT": ("<<", ">>", ">>>"),
    "SUM": ("+", "-"),
    "PRODUCT": ("*", "/", "%"),
    "POWER": ("**",),
    "UNARY": ("+", "-", "~", "!", "typeof", "void", "delete", "await"),
    "ASSIGN": ("=", "+=", *[f"{operator}=" for operator in sorted(NUMERIC | LOGICAL)]),
}
_ALIKE: Final = {
    **dict.fromkeys(["&", "^"], "|"),
    **dict.fromkeys(["!==", "==", "!="], "==="),
    **dict.fromkeys([">=", ">", ">\n", ">\r"], "<="),
    **dict.fromkeys(["/", "%"], "*"),
    **{f"{operator}=": "-=" for operator in NUMERIC - {">>>"}},
}
"""An operator that has the same rule as each of these."""
_OF_OPERAND: Final = Form.IN_CAST | Form.NEVER_EQUAL | Form.DOUBTFUL | Form.ENDS_IN_TYPE
"""The forms that decide which operators may follow."""
_ANYWHERE: Final = Site()
_KINDS: Final = {"NUMBER": NUMBER, "BIGINT": BIGINT, "STRING": STRING, "TEMPLATE": STRING}


def _allowed(leaf: Tree, check: Any) -> str:
    """The operator in `leaf`, which is refused at once if `check` refuses its text."""
    reasons: dict[str, Refused | None] = {}
    for text in dict.fromkeys(_ALIKE.get(text, text) for text in _OPERATORS[leaf.terminal]):
        try:
            check(text)
            reasons[text] = None
        except Refused as refusal:
            reasons[text] = refusal
    if not any(reasons.values()):
        return str(word(leaf))
    allowed = [text for text in _OPERATORS[leaf.terminal] if not reasons[_ALIKE.get(text, text)]]
    first = next(filter(None, reasons.values()))

    def why(text: str) -> str:
        return str(reasons.get(_ALIKE.get(text, text)) or first)

    return str(word(leaf, among=allowed, why=why))


@expression_case(ast.Constant)
def _constant(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    type_, form = _literal(node.children[0], scope.world, want)
    return Typed(type_, scope, form | Form.PURE)


@rule
def _literal(leaf: Tree, world: TypeWorld, want: TypeWant) -> tuple[Type, int]:
    terminal = leaf.terminal
    if terminal == "REGEX":
        require(want is not CONDITION, "this is always truthy, so it is no condition")
        want.require(world, world.standard("RegExp"))
        if not world.is_judged:
            word(leaf, within=REGEX_LITERAL, why="this pattern is wrong, or is not supported")
        return world.standard("RegExp"), Form.TRUTHY | Form.NEVER_EQUAL
    if terminal == "NULLISH":
        require(want is not CONDITION, "this is always falsy, so it is no condition")
        choices = {type_.name: type_ for type_ in (NULL, UNDEFINED)}
        allowed = [name for name, type_ in choices.items() if want.admits(world, type_)]
        name = word(
            leaf,
            among=allowed,
            why=lambda text: f"this is {text}, and {want.place} must be {want.goal}",
        )
        # Without `strictNullChecks`, what starts as `null` can hold anything.
        return choices[name] if world.has_strict_nulls else ANY, Form.FALSY | Form.NULLISH
    if terminal == "BOOLEAN":
        return LiteralType("boolean", word(leaf) == "true", True), Form.KEYWORD
    kind = _KINDS[terminal]
    if want is CONDITION:
        require(kind is NUMBER, "this is always truthy or always falsy, so it is no condition")
        word(leaf, among=("0", "1"), why="this is always truthy, so it is no condition")
    elif not want.admits(world, kind):
        wanted = constraint_of(world, want.type)
        if not any(primitive(m) is kind or type(m) is Operator for m in members(wanted)):
            want.require(world, kind)
        prefer(leaf, hints.one_of(lambda: hints.literal_spellings(wanted)))
    type_ = literal_type(text := word(leaf), fresh=True)
    if kind is STRING:
        return type_, Form.TRUTHY if type_.value else Form.FALSY
    return type_, Form.NUMERAL | (0 if text in ("0", "1") else Form.TRUTHY)


@expression_case(ast.Template)
def _template(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    is_pattern = any(type(m) is Operator for m in members(constraint_of(scope.world, want.type)))
    type_ = UNMODELED if is_pattern and scope.world.is_judged else STRING
    want.require(scope.world, type_)
    scope, is_constant = through(node.children[0], _substitution, (scope, True))
    return Typed(
        _CONSTANT_TEXT if is_constant and not scope.world.is_judged else type_, scope, Form.PURE
    )


_CONSTANT_TEXT: Final = LiteralType("string", "${...}", True)
"""`tsc` works out a template of constants. The tree lacks its texts, so it equals no literal."""


@rule
def _substitution(node: Tree, state: tuple[FlowScope, bool]) -> tuple[FlowScope, bool]:
    part = typed(node, state[0], PRINTABLE)
    is_literal = (
        type(part.type) is LiteralType
        and part.type.fresh
        and part.type.base in ("string", "number")
    )
    return part.scope, state[1] and is_literal


@expression_case(ast.Parenthesized)
def _parenthesized(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    inner = checked(node.children[0], scope, want if want is CONDITION else want.inner)
    return replace(
        inner,
        form=inner.form & Form.IN_PARENTHESES | Form.PARENTHESIZED,
        unless_skipped=None,
        afterwards=None,
    )


@expression_case(ast.Comma)
def _comma(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    left = typed(node.children[0], scope, DISCARDED)
    require(not left.form & Form.PURE, "what stands before this comma has no effect")
    if left.form & Form.HAS_LESS:
        after_less(node.children[1])
    right = checked(node.children[1], left.scope, want.inner)
    form = right.form & (Form.ACCESS | Form.OF_CONTEXT)
    return Typed(right.type, right.scope, form, branches=unfolded(right))


@expression_case(ast.Access)
def _access(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    operand = typed(node.children[0], scope, OPERAND)
    if operand.form & Form.LAMBDA:
        # It runs here, so it sees the variables as they are now, and may change them.
        typed(function := narrow(node.children[0]), scope, CALLED_AT_ONCE)
        changed = names_assigned(function)
        known = operand.scope.facts.known
        facts = operand.scope.facts.keeping(
            lambda path: path[0] not in changed or UNASSIGNED in members(known[path].type)
        )
        operand = replace(operand, scope=operand.scope.knowing(facts))
    return extended(node.children[1], operand, want)


@expression_case(ast.Extend)
def _extend(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    head, suffix = node.children
    operand = readable(typed(head, scope, want.left))
    if operand.form & Form.OF_CONTEXT:  # A cast gives a context to the array or call before it.
        return _recast(suffix, (narrow(head), scope), operand, want)
    return extended(suffix, operand, want)


@rule
def _recast(node: Tree, written: tuple[Tree, FlowScope], operand: Typed, want: TypeWant) -> Typed:
    """`written` has the tree of the operand and the scope before it, to type it again."""
    if type(node) is ast.ConstCast:
        return extended(node, typed(*written, FROZEN), want)
    if type(node) in (ast.Cast, ast.Satisfies):
        _hint_cast(node.children[0], operand.scope.world, want)
        target, _ = annotated(node.children[0], operand.scope)
        operand = typed(*written, guided(target))
    return extended(node, operand, want)


def _hint_cast(node: Tree, world: TypeWorld, want: TypeWant) -> None:
    if want.admits(world, ANY):
        prefer(node, hints.any_type)
    elif world.resolved(want.type) is NEVER:
        prefer(node, hints.never_type)
    else:  # `any` is no key of an object.
        prefer(
            node, lambda space: hints.literal_type(space, tuple(hints.literal_spellings(want.type)))
        )


@suffix_case(ast.Cast, ast.Satisfies)
def _cast(node: Tree, operand: Typed, want: TypeWant) -> Typed:
    if str(operand).strip('"') in ("type", "namespace", "module", "declare", "abstract", "using"):
        raise Refused(f"{operand} before `as` would be read as the start of a declaration")
    if type(node) is ast.Satisfies:
        want.require(operand.scope.world, operand.type, operand)
    _hint_cast(node.children[0], operand.scope.world, want)
    target, scope = annotated(node.children[0], operand.scope)
    if type(node) is ast.Cast:
        return operators.cast(operand, target, scope)
    TypeWant("what stands before `satisfies`", target).check(operand)
    return Typed(
        operand.type, scope, operand.form & (Form.IN_CAST | Form.HAS_LESS) | Form.ENDS_IN_TYPE
    )


@suffix_case(ast.ConstCast)
def _const_cast(node: Tree, operand: Typed, want: TypeWant) -> Typed:
    is_of_enum = (
        operand.inner and shape_of(operand.scope.world, operand.inner.type).origin == "enum"
    )
    is_literal = type(operand.type) is LiteralType and (
        is_of_enum or not operand.form & Form.ACCESS
    )
    is_new = (
        operand.form & Form.CONTEXTUAL
        and operand.form & Form.NEVER_EQUAL
        and not operand.form & Form.LAMBDA
    )
    require((is_literal and not operand.branches) or is_new, "`as const` is only for a literal")
    return Typed(
        regular(operand.type), operand.scope, operand.form & Form.IN_CAST | Form.ENDS_IN_TYPE
    )


@expression_case(ast.PrefixCast)
def _prefix_cast(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    target, scope = annotation_of(node.children[0], scope)
    want.require(scope.world, target)
    operand = typed(node.children[1], scope, guided(target))
    result = operators.cast(operand, target, operand.scope)
    return replace(result, form=result.form & ~Form.ENDS_IN_TYPE, writes=None)


@rule
def _operator(leaf: Tree, world: TypeWorld, type_: Type, form: int, want: TypeWant) -> str:
    """It is given no scope, so that its runs are shared by all operands of one type."""
    left = Typed(type_, FlowScope(world, NO_NAMES, NO_NAMES, _ANYWHERE), form)
    return _allowed(leaf, lambda text: operators.right_side(left, text, want))


@suffix_case(ast.Operation)
def _operation(node: Tree, left: Typed, want: TypeWant) -> Typed:
    leaf, tree = node.children
    if left.form & Form.HAS_LESS:
        after_less(node)
    operator = _operator(leaf, left.scope.world, left.type, left.form & _OF_OPERAND, want).rstrip()
    scope, wanted = operators.right_side(left, operator, want)
    site = scope.site
    if site.level or site.is_module or not site.may_owe or operator in LOGICAL:
        right = checked(tree, scope, wanted)
    else:
        # In a script's own code, an unknown name after an operator is nearly always a typo.
        right = typed(tree, scope.at(may_owe=False), wanted)
        right = replace(right, scope=replace(right.scope, site=site), branches=None)
    if operator == "&&" and (names := operators.uncalled(left)):
        operators.check_called(names, _used_in(narrow(tree)))
    return operators.binary(left, operator, right)


def _used_in(tree: Tree) -> frozenset[str]:
    """A tested function counts as used only inside a larger expression."""
    return frozenset() if type(tree) is ast.Name else words_in(tree)


@suffix_case(ast.Choice)
def _choice(node: Tree, test: Typed, want: TypeWant) -> Typed:
    first, second = node.children
    yes, no = branches(CONDITION.check(test))
    if test.form & Form.ENDS_IN_TYPE:
        like_a_type(first)
    then = checked(first, yes, want.inner)
    if names := operators.uncalled(test):
        operators.check_called(names, _used_in(narrow(first)))
    otherwise = checked(second, no, want.inner)
    both, any_ = then.form & otherwise.form, then.form | otherwise.form
    form = both & (Form.TRUTHY | Form.FALSY | Form.NULLISH | Form.PURE) | any_ & (
        Form.OF_CONTEXT | Form.DOUBTFUL | Form.ACCESS
    )
    form |= otherwise.form & Form.HAS_LESS | (Form.ACCESS if any_ & ~both & Form.NULLISH else 0)
    return Typed(
        best(yes.world, then.type, otherwise.type), joined(then.scope, otherwise.scope), form
    )


@rule
def _prefix(leaf: Tree, world: TypeWorld, want: TypeWant, may_await: bool) -> str:
    def check(operator: str) -> None:
        require(operator != "await" or may_await, "`await` is only for an async function")
        require(
            operator != "void" or want is not CONDITION,
            "this is always falsy, so it is no condition",
        )
        operators.operand_want(operator, want, world)

    return _allowed(leaf, check)


def may_await(scope: FlowScope) -> bool:
    """At top level that depends on the kind of module, which only a project says."""
    return scope.site.is_async or (not scope.site.level and scope.world.is_judged)


@expression_case(ast.Unary)
def _unary(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    operator = _prefix(node.children[0], scope.world, want, may_await(scope))
    wanted = operators.operand_want(operator, want, scope.world)
    return operators.unary(operator, typed(node.children[1], scope, wanted))


@expression_case(ast.Yield, ast.BareYield)
def _yield(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    site, world = scope.site, scope.world
    require(site.is_generator, "`yield` is only for a generator")
    type_: Type = UNDEFINED
    result = site.takes
    if type(node) is ast.Yield and word(node.children[0]).endswith("*"):
        source = typed(
            node.children[1],
            scope,
            Iterated("what follows `yield*`", Array(site.yields.type), site.is_async),
        )
        type_, scope, result = (
            element_of(world, source.type, site.is_async) or ANY,
            source.scope,
            ANY,
        )
    elif type(node) is ast.Yield:
        given = checked(node.children[1], scope, site.yields)
        type_, scope = given.type, given.scope
    site.yields.require(world, type_)
    is_implicit = result is ANY and site.yields.is_inferred and world.has_option("noImplicitAny")
    if is_implicit and want is not DISCARDED and want.context is None:
        raise Refused("to use the result of `yield`, the generator needs a return type")
    return Typed(
        result,
        scope.noting(Notes(yielded=frozenset([type_]))) if site.yields.is_inferred else scope,
        Form.ACCESS,
    )


def _stored_in(target: Typed, operator: str) -> TypeWant:
    if target.writes is None:
        raise Refused(lambda: target.fault or f"{target} cannot be assigned to")
    if operator != "=":
        readable(target)
    if operator == "=" or operator[:-1] in LOGICAL:
        return TypeWant("what is assigned here", target.writes)
    # The result of `+=` must fit the type that the target has been narrowed to.
    is_name = target.reference and len(target.reference.path) == 2
    is_narrower = is_name or assignable(target.scope.world, base(target.type), target.writes)
    return TypeWant("what is assigned here", base(target.type) if is_narrower else target.writes)


def _assigned_want(target: Typed, operator: str) -> tuple[FlowScope, TypeWant]:
    stored = _stored_in(target, operator)
    if operator == "=":
        return target.scope, stored
    if operator == "??=":
        return narrowed(target.scope, target, partial(missing, target.scope.world)), stored
    if operator[:-1] in LOGICAL:
        return branches(target)[operator == "||="], stored
    scope, wanted = operators.right_side(target, operator[:-1], stored)
    return scope, wanted.inner


@rule
def _assigning(leaf: Tree, target: Typed) -> str:
    _stored_in(target, "=")
    return _allowed(leaf, lambda text: _assigned_want(target, text))


@expression_case(ast.Assign)
def _assign(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    left, leaf, right = node.children
    target = typed(left, scope, OPERAND)
    operator = _assigning(leaf, target)
    scope, wanted = _assigned_want(target, operator)
    given = checked(right, scope, wanted)
    form = given.form & Form.HAS_LESS
    if operator == "=":
        yes, no = unfolded(given)
        tested = None if yes is no else (store(target, yes, given), store(target, no, given))
        after = store(target, given.scope, given)
        return Typed(given.type, after, form | Form.ACCESS, target.reference, branches=tested)
    if operator[:-1] in LOGICAL:
        world = scope.world
        skipped = (
            narrowed(target.scope, target, partial(defined, world))
            if operator == "??="
            else branches(target)[operator == "&&="]
        )
        type_ = operators.binary(target, operator[:-1], given).type
        return Typed(type_, joined(skipped, store(target, given.scope, given)), form | Form.ACCESS)
    type_ = operators.binary(target, operator[:-1], given).type
    _stored_in(target, operator).require(scope.world, type_)
    return Typed(
        type_, updated(given.scope, target.reference) if target.reference else given.scope, form
    )


def store(target: Typed, scope: FlowScope, given: Typed) -> FlowScope:
    """The scope after a value is assigned."""
    reference = target.reference
    if target.form & Form.GROWS and target.inner and target.inner.reference:
        return grown_by(scope, target.inner.reference, given.type)
    if reference is None:
        return scope
    if scope.site.receiver.unassigned is not None and reference.path[:-1] == THIS_PATH:
        scope = scope.narrowed(assigned_mark(reference.path[-1]), NarrowedType(TRUE, ANY))
    return assigned(scope, reference, given.type, given.form)


@suffix_case(ast.Step)
def _stepped(node: Tree, target: Typed, want: TypeWant) -> Typed:
    world = target.scope.world
    _stored_in(target, "+=")
    _COUNTER.check(target)
    is_big = target.type not in WILD and BIGINT in members(
        primitive(constraint_of(world, target.type))
    )
    scope = updated(target.scope, target.reference) if target.reference else target.scope
    return Typed(primitive(constraint_of(world, target.type)) if is_big else NUMBER, scope)


_COUNTER = TypeWant("what is counted up or down", NUMBERS)


@expression_case(ast.Increment)
def _increment(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    if not want.admits(scope.world, BIGINT):
        want.require(scope.world, NUMBER)
    return _stepped(node, typed(node.children[0], scope, _COUNTER), want)
