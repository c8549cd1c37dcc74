"""Parentheses, operators, `?:` and `yield`."""

from __future__ import annotations

from typing import Any, Final

from chopchop.rules import Refused, narrow, prefer, require, rule, word

from ..values import replace
from . import hints, operators
from .access import ONLY_MEMBERS
from .ambiguities import after_less, like_a_type
from .assignability import best
from .casts import recast
from .facts import NarrowedType, is_untouched
from .judgements import checked, expression_case, extended, suffix_case, typed
from .mentions import constructors_in, names_assigned, references_in, words_changed, words_in
from .narrowing import branches, unfolded
from .operators import KEY, LOGICAL, NUMERIC
from .prefixes import operand_want, unary
from .protocols import element_of, iteration_of
from .scopes import NO_NAMES, FlowScope, Notes, Site, joined
from .syntax import Tree, ast
from .types import (
    ANY,
    HAS_VARIABLE,
    UNASSIGNED,
    UNDEFINED,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    WILD,
    Array,
    Object,
    Signature,
    Type,
    UnionType,
    members,
)
from .wants import (
    ANYTHING,
    CALLED_AT_ONCE,
    CONDITION,
    DISCARDED,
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


def allowed_operator(leaf: Tree, check: Any) -> str:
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


@expression_case(ast.Parenthesized)
def _parenthesized(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    inner = checked(node.children[0], scope, want if want is CONDITION else want.inner)
    return replace(
        inner,
        form=inner.form & (Form.IN_PARENTHESES | Form.LITERAL) | Form.PARENTHESIZED,
        unless_skipped=None,
        afterwards=None,
    )


@expression_case(ast.Comma)
def _comma(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    left = typed(node.children[0], scope, want if want is DISCARDED else ANYTHING)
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
        if (want.context or want.expects_unknown) and _has_methods(function):
            # What is expected of its result decides what `this` is in an object that it returns.
            expected = Signature((), 0, Array(ANY), want.type)
            typed(function, scope, guided(Object(calls=(expected,))))
        operand = replace(operand, scope=_after_running(function, operand.scope))
    return _suffixed(node.children[1], operand, scope, want)


def _has_methods(tree: Tree) -> bool:
    return "this" in words_in(tree) and ast.Object in constructors_in(tree)


def _after_running(function: Tree, scope: FlowScope) -> FlowScope:
    """`tsc` follows assignments through a function that is called at once. The rules do not."""
    while type(function) is ast.Parenthesized:
        function = function.children[0]
    flavor = getattr(function.children[0], "text", "")
    if "async" in flavor or "*" in flavor:
        return scope
    changed, known = words_changed(function), scope.facts.known
    scope = scope.knowing(
        scope.facts.keeping(lambda path: len(path) == 2 or is_untouched(path, changed))
    )
    for name in sorted(names_assigned(function) & scope.names.keys()):
        binding = scope.names[name]
        declared, fact = scope.world.resolved(binding.type), known.get(binding.path)
        if (fact or type(declared) is UnionType) and not (
            fact and UNASSIGNED in members(fact.type)
        ):
            scope = scope.narrowed(binding.path, NarrowedType(UNMODELED, declared))
    return scope


@expression_case(ast.Extend)
def _extend(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    head, suffix = node.children
    operand = readable(typed(head, scope, want.left))
    require(not operand.form & Form.CONST_ENUM, ONLY_MEMBERS)
    if operand.form & Form.OF_CONTEXT:  # A cast gives a context to the array or call before it.
        return recast(suffix, (narrow(head), scope), operand, want)
    return _suffixed(suffix, operand, scope, want)


def _suffixed(suffix: Tree, operand: Typed, before: FlowScope, want: TypeWant) -> Typed:
    if operand.type is not UNSETTLED or operand.reference:
        return extended(suffix, operand, want)
    # Any start of a name may be owed. Without that debt, all of them share the suffix's runs.
    result = extended(suffix, replace(operand, scope=operand.scope.with_notes(before.notes)), want)
    return replace(result, scope=result.scope.noting(operand.scope.notes))


@rule
def _operator(
    leaf: Tree, world: TypeWorld, type_: Type, form: int, want: TypeWant, is_no_test: bool
) -> str:
    """It is given no scope, so that its runs are shared by all operands of one type."""
    left = Typed(type_, FlowScope(world, NO_NAMES, NO_NAMES, _ANYWHERE), form)

    def check(text: str) -> None:
        if text == "&&" and is_no_test:  # It has no name by which the right side could use it.
            operators.check_called(("",), frozenset())
        operators.right_side(left, text, want)

    return allowed_operator(leaf, check)


@suffix_case(ast.Operation)
def _operation(node: Tree, left: Typed, want: TypeWant) -> Typed:
    leaf, tree = node.children
    if left.form & Form.HAS_LESS:
        after_less(node)
    names, form = operators.uncalled(left), left.form & _OF_OPERAND
    operator = _operator(leaf, left.scope.world, left.type, form, want, "" in names).rstrip()
    scope, wanted = operators.right_side(left, operator, want)
    if operator == "&&" and names and all(map(str.isidentifier, names[0].split("."))):
        prefer(tree, hints.expression(f"({names[0]} as any)"))
    site = scope.site
    if site.level or site.is_module or not site.may_owe or operator in LOGICAL:
        right = checked(tree, scope, wanted)
    else:
        # In a script's own code, an unknown name after an operator is nearly always a typo.
        right = typed(tree, scope.at(may_owe=False), wanted)
        right = replace(right, scope=replace(right.scope, site=site), branches=None)
    if operator == "&&" and names:
        operators.check_called(names, _used_in(narrow(tree)))
    result = operators.binary(left, operator, right)
    # A constant that holds `a ?? b` tells nothing about `a`. In parentheses it may be a test.
    is_stored = operator == "??" and want is not CONDITION and want is not ANYTHING
    return replace(result, branches=None) if is_stored else result


def _used_in(tree: Tree) -> frozenset[str]:
    """A tested function counts as used only inside a larger expression."""
    return frozenset() if type(tree) is ast.Name else references_in(tree)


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
        operand_want(operator, want, world)

    return allowed_operator(leaf, check)


def may_await(scope: FlowScope) -> bool:
    """At top level that depends on the kind of module, which only a project says."""
    return scope.site.is_async or (not scope.site.level and scope.world.is_judged)


@expression_case(ast.Unary)
def _unary(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    operator = _prefix(node.children[0], scope.world, want, may_await(scope))
    wanted = operand_want(operator, want, scope.world)
    return unary(operator, typed(node.children[1], scope, wanted))


def _returned_by(world: TypeWorld, iterable: Type) -> Type:
    """The value of `yield* iterable`."""
    if iterable in WILD:
        return iterable
    known = iteration_of(iterable)
    return world.resolved(known.returns) if known else UNMODELED if world.is_judged else UNKNOWN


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
            _returned_by(world, source.type),
        )
    elif type(node) is ast.Yield:
        given = checked(node.children[1], scope, site.yields)
        type_, scope = given.type, given.scope
    site.yields.require(world, type_)
    is_implicit = result is ANY and site.yields.is_inferred and world.has_option("noImplicitAny")
    is_told = type(want) is TypeWant and want is not KEY and want.type not in (ANY, UNKNOWN)
    if is_implicit and want is not DISCARDED and (not is_told or want.type.traits & HAS_VARIABLE):
        raise Refused("to use the result of `yield`, the generator needs a return type")
    return Typed(
        result,
        scope.noting(Notes(yielded=frozenset([type_]))) if site.yields.is_inferred else scope,
        Form.ACCESS,
    )
