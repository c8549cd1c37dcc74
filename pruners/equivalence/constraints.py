"""The constraints: only programs that equal a reference under rewrite rules."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from chopchop import ChopChopError, Constraint, Grammar, Limits, Space
from chopchop.pruners.equivalence import arithmetic, programs
from chopchop.pruners.equivalence.any_language import AnyLanguage, Classes, member
from chopchop.pruners.equivalence.automaton import Automaton
from chopchop.pruners.equivalence.saturation import definition, saturate
from chopchop.pruners.equivalence.sources import Source, Text
from chopchop.pruners.equivalence.terms import Terms
from chopchop.pruners.equivalence.wants import Planner

_STEPS_PER_NODE = 50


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
    reference, sources = Source.of(program, "the reference"), Source.of_rules(rules)
    terms = Terms()
    if start := reference.egglog_start():
        sources = [reference, *(each for each in sources if each.text != reference.text)]
        defined = definition(terms, start)
    else:
        defined = definition(terms, language.term(reference.parse(language.grammar), terms))
    prelude = arithmetic.NOTATION + _functions(sources)
    if paper_rules:
        sources.append(Source("the paper's rules", arithmetic.PAPER_RULES))
        prelude += arithmetic.FOLDING
    root, nodes, partial = saturate(language, defined, sources, limits, prelude)

    automaton = Automaton(root, arithmetic.writable(nodes))
    free = {str(text) for name, (text, *_) in automaton.state if name == "Var"}
    free.update(text.strip('"') for text in terms.literals("Var"))
    scope = programs.Scope(Planner(automaton, limits), frozenset(free), not unused_bindings)
    return Equivalence(
        language.grammar, lambda space: programs.equal(space, scope), limits, partial
    )


def equivalent_in(
    grammar: Grammar,
    program: Text,
    rules: Text | Iterable[Text] = (),
    *,
    limits: Limits = Limits(),
) -> Equivalence:
    """Only the programs of `grammar` whose trees the rules make equal to that of `program`."""
    if not isinstance(grammar, Grammar):
        raise ChopChopError(f"equivalent_in takes a Grammar first, not {type(grammar).__name__}")
    language, terms = AnyLanguage(grammar), Terms()
    tree = Source.of(program, "the reference").parse(grammar)
    defined = definition(terms, language.term(tree, terms))
    root, nodes, partial = saturate(language, defined, Source.of_rules(rules), limits)
    classes = Classes(Automaton(root, nodes), language)
    if limits.witness_steps == Limits().witness_steps:
        # The search for the shortest witness may visit every node before it finishes a rule.
        limits = replace(limits, witness_steps=limits.witness_steps + _STEPS_PER_NODE * len(nodes))
    return Equivalence(grammar, lambda space: member(space, classes, 0), limits, partial)


def _functions(sources: list[Source]) -> str:
    """The paper's egglog files use `pow` and `sqrt` without defining them."""
    text = "\n".join(re.sub(";.*", "", source.text) for source in sources if source.is_egglog)
    return "".join(
        f'(let {name} (Var "{name}"))'
        for name in ("pow", "sqrt")
        if re.search(rf"\s{name}\b", text) and not re.search(rf"\(\s*let\s+\$?{name}\s", text)
    )
