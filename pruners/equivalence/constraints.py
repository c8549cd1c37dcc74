"""The constraints: only programs that equal a reference under rewrite rules."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial as bind

from chopchop import ChopChopError, Constraint, Grammar, Limits, Space
from chopchop.pruners.equivalence import arithmetic, programs
from chopchop.pruners.equivalence.any_language import AnyLanguage
from chopchop.pruners.equivalence.automaton import TreeAutomaton
from chopchop.pruners.equivalence.binders import guarded_rules
from chopchop.pruners.equivalence.membership import Classes, of_root_class
from chopchop.pruners.equivalence.numerals import numeral_rules
from chopchop.pruners.equivalence.rules import ShortRule, in_egglog, short_rules
from chopchop.pruners.equivalence.saturation import EgglogRules, definition, saturate
from chopchop.pruners.equivalence.sources import GivenText, Text
from chopchop.pruners.equivalence.terms import TermLanguage, Terms
from chopchop.pruners.equivalence.wants import Planner

_STEPS_PER_NODE = 50
"""The steps that the search for a witness gets for each node of the e-graph."""


class Equivalence(Constraint):
    """A constraint that knows whether its rules saturated."""

    partial: str | None
    """The field of `Limits` that stopped the rules, or None if they saturated."""

    def __init__(
        self, grammar: Grammar, prune: Callable[[Space], Space], limits: Limits, partial: str | None
    ) -> None:
        super().__init__(grammar, prune, limits=limits)
        self.partial = partial


def equivalent_to(
    program: Text,
    rules: Text | Iterable[Text] = (),
    *,
    unused_bindings: bool = False,
    paper_rules: bool = True,
    limits: Limits = Limits(),
) -> Equivalence:
    """Only the programs of arithmetic with `let` that the rules make equal to `program`.

    `rules` are short rules or egglog, as texts or `Path`s, and are added to the paper's unless
    `paper_rules` is false. They are trusted. `program` may also be egglog that defines `start`.
    A binding that the result does not use is refused, unless `unused_bindings` is true.
    """
    language = arithmetic.Arithmetic()
    reference, sources = GivenText.of(program, "the reference"), GivenText.of_rules(rules)
    terms = Terms()
    if start := reference.egglog_start():
        sources = [reference, *(each for each in sources if each.text != reference.text)]
        defined = definition(terms, start)
    else:
        defined = definition(terms, language.term(reference.parse(language.grammar), terms))
    own = [arithmetic.NOTATION]
    if paper_rules:
        sources.append(GivenText("the paper's rules", arithmetic.PAPER_RULES))
        own.append(arithmetic.FOLDING)
    short, given = _by_notation(sources, language)
    own += [command for rule in short for command in in_egglog(rule, language)]
    root, nodes, partial = saturate(language, defined, EgglogRules(own, given), limits)

    automaton = TreeAutomaton(root, arithmetic.writable(nodes))
    free = {str(text) for name, (text, *_) in automaton.state if name == "Var"}
    free.update(text.strip('"') for text in terms.literals("Var"))
    scope = programs.BindingScope(Planner(automaton, limits), frozenset(free), not unused_bindings)
    return Equivalence(language.grammar, bind(programs.equal, scope=scope), limits, partial)


def equivalent_in(
    grammar: Grammar,
    program: Text,
    rules: Text | Iterable[Text] = (),
    *,
    binders: Mapping[str, Sequence[int]] | None = None,
    limits: Limits = Limits(),
) -> Equivalence:
    """Only the programs of `grammar` whose trees the rules make equal to that of `program`.

    `binders={"Let": (0, 2)}` says that child 0 of `Let` is a name that is bound in child 2. A rule
    then applies only where it captures no variable, and takes none out of its scope.
    """
    if not isinstance(grammar, Grammar):
        raise ChopChopError(f"equivalent_in takes a Grammar first, not {type(grammar).__name__}")
    language, terms = AnyLanguage(grammar, binders), Terms()
    tree = GivenText.of(program, "the reference").parse(language.grammar)
    defined = definition(terms, language.term(tree, terms))
    short, given = _by_notation(GivenText.of_rules(rules), language)
    for source in given:
        language.check_terminals(source)
    if language.binders:
        egglog = guarded_rules(language, terms, short, given)
    else:
        egglog = EgglogRules([each for rule in short for each in in_egglog(rule, language)], given)
    texts = [defined, *egglog.own, *(source.text for source in given)]
    numerals = numeral_rules(language, texts if given else [])
    egglog = egglog._replace(own=[*egglog.own, *language.operator_leaves(), *numerals])
    root, nodes, partial = saturate(language, defined, egglog, limits)
    classes = Classes(TreeAutomaton(root, nodes), language)
    if limits.witness_steps == Limits().witness_steps:
        # The search for the shortest witness may visit every node before it finishes a rule.
        limits = replace(limits, witness_steps=limits.witness_steps + _STEPS_PER_NODE * len(nodes))
    return Equivalence(language.grammar, bind(of_root_class, classes=classes), limits, partial)


def _by_notation(
    sources: list[GivenText], language: TermLanguage
) -> tuple[list[ShortRule], list[GivenText]]:
    """The short rules, and the texts that are egglog."""
    short = [rule for each in sources if not each.is_egglog for rule in short_rules(each, language)]
    return short, [source for source in sources if source.is_egglog]
