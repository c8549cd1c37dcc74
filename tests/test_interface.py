"""The names that users may rely on. One may be added here, and none may ever be taken away."""

import dis
import inspect
import re
from importlib import import_module
from pkgutil import resolve_name

import pytest

from tests.test_docs import PAGES

PUBLIC = {
    "chopchop": """
        BudgetError ChopChopError Cons Constraint EMPTY Explanation Generation Grammar Group
        Interval Join Leaf Leaves LimitError Limits Matcher Nil Objection Option ParseError Recipe
        Space Texts Union Vocabulary agenerate astream done fold generate guess hint load_model
        predicate pruner refuse union
    """,
    "chopchop.cli": "main",
    "chopchop.decoding": """
        Backtrack Done Event FinishedText Generation LanguageModel Refusal Request Step Thought
        agenerate astream generate load_model
    """,
    "chopchop.experiments": "Benchmark Task",
    "chopchop.formats": """
        JSON JsonConstraint Part ReplyConstraint ToolCall after_thought at constraint_for drawn_from
        fenced in_prose not_before open_gbnf open_schema sums_to tagged tool_call tool_definitions
        unique with_words
    """,
    "chopchop.integrations.transformers": "ConstraintProcessor",
    "chopchop.pruners.equivalence": "PartialWarning equivalent_in equivalent_to grammar",
    "chopchop.pruners.python": "Mypy grammar valid_program",
    "chopchop.pruners.sql": "describe grammar valid_query",
    "chopchop.pruners.typescript": "grammar well_typed",
    "chopchop.rules": """
        Debts Refused Scheme Scope Substitution SuchThat Term avoid each expect fits lookup narrow
        prefer require rule through word
    """,
    "chopchop.seeing": "Picture Profile Trace picture profile",
    "chopchop.serving": "Server ServerLimits",
    "chopchop.testing": """
        Audit Fault RuleBranch accepted_texts audit grammar_texts realizable_prefixes
    """,
}
LARGE = {
    "chopchop.integrations.llama_cpp": "ConstrainedLlama",
    "chopchop.integrations.vllm": "ConstraintProcessor",
}
# The members of classes, and the parameters of functions, that the manual shows.
MEMBERS = """
BudgetError: max_tokens needed
Constraint: accepts checked_by complete explain from_choices from_gbnf from_json_schema from_regex
Constraint: grammar instructions limits matcher pruners read_value realizable space within
Constraint: without_judges
Constraint.complete: prefix time_limit
Constraint.from_json_schema: limits ordered
Constraint.matcher: drop_first_space max_tokens prefix suffix tokenizer
Explanation: column expected line objection offset reason
Generation: allowed_mass backtracks candidates check_seconds ending error finished forced_tokens
Generation: forward_passes middle objection particles seconds seed steps stop_reason text thought
Generation: tokens total_check_seconds total_tries tries value
Grammar: ast keeping_operators open parse shapes source space terminals to_lark
Grammar.open: lexer limits postlex start
Interval: high join low widen
Join: children map
Leaf: terminal text
Leaves: classes integers numbers read remainders value
Limits: automaton_states cache_entries demands egraph_nodes egraph_rounds egraph_seconds fold_cases
Limits: grammar_size nesting parses sqlite_seconds text_bytes witness_steps work
Matcher: advance allows best forced_text fork is_complete mask objection plain_mask ranked rollback
Matcher: text vocabulary witness
Matcher.best: k scores
Objection: offset reason
Option: help kind name read required served
ParseError: column line offset reason
Recipe: build fence from_json named names options prefers_beams prompt summary
Space: among between excluding is_empty matching within
Space.among: ignore_case why
Space.between: high low why
Space.excluding: ignore_case why
Texts: accepting cuts exact example firsts horizon step
Vocabulary: end_tokens of tokens
decoding.Backtrack: objection reason row text
decoding.Done: result row
decoding.FinishedText: probability score text value
decoding.LanguageModel: encode vocabulary
decoding.Refusal: text token why
decoding.Request: beams budget chat constraint fence heal instruct length_penalty mask_after
decoding.Request: max_backtracks max_blank max_ignored max_tokens max_tries measure_mass min_mass
decoding.Request: particles prefix prompt repetition_penalty row_time_limit seed strategy suffix
decoding.Request: system temperature template_options think_tokens think_until top_k top_p
decoding.Step: allowed_mass check_seconds forced probability refused row text token tries
decoding.Thought: row text
experiments.Benchmark: check close constraint judge judges_unfinished looks_right tasks versions
experiments.Task: data fence id prefix prompt system
fold: domain leaves
formats.JsonConstraint: schema such_that
formats.Part: constraint label start text value
formats.ReplyConstraint: parts
formats.ToolCall: arguments function name run
formats.after_thought: opened
formats.constraint_for: limits ordered
formats.drawn_from: source within
formats.in_prose: at_least at_most
formats.open_schema: limits ordered
formats.sums_to: within
formats.tool_call: limits or_text ordered several
formats.unique: within
formats.with_words: exclude ignore_case include whole_words
generate: model on_event prompt samples time_limit tokenizer
guess: assumes proof proves why
integrations.transformers.ConstraintProcessor: end_tokens max_blank max_ignored max_tokens prefix
integrations.transformers.ConstraintProcessor: reset
pruners.equivalence.equivalent_in: binders limits
pruners.equivalence.equivalent_to: limits paper_rules unused_bindings
pruners.python.Mypy: environment flags seconds source
pruners.python.valid_program: defines environment limits modules package source
pruners.sql.describe: columns limits tables
pruners.sql.valid_query: columns later_names limits parameters require_limit tables
pruners.typescript.well_typed: declarations defines forward_calls limits
rules.Debts: first owe pay settle where
rules.Refused: where
rules.Scheme: generic type
rules.Scope: minus names of_type plus starting_with
rules.Substitution: fresh generalize instantiate resolve unifies unify
rules.Term: arguments fields is_variable name others record variables
rules.lookup: want why
rules.word: among between excluding ignore_case matching why within
seeing.Picture: dot graph save svg
seeing.Profile: costs seconds
seeing.Trace: html save
seeing.picture: max_nodes prefix
serving.Server: api_key constraints host limits name port url wait
serving.ServerLimits: build_seconds choices max_tokens queue request_bytes worker_megabytes
serving.ServerLimits: token_seconds workers
testing.Audit: accepted branches counts faults ok prefixes right skipped stop_reason texts
testing.Audit: unreached without_source wrong_examples
testing.Fault: detail kind text
testing.RuleBranch: code file function kind line
testing.accepted_texts: size
testing.audit: dead_ends examples samples seed size time_limit
"""


def members(value):
    """A function's parameters, or a class's attributes with the parameters of its `__init__`."""
    if not inspect.isclass(value):
        return set(inspect.signature(value).parameters)
    names = {*dir(value), *inspect.get_annotations(value)}
    if inspect.isfunction(start := value.__init__):
        stored = {
            each.argval for each in dis.get_instructions(start) if each.opname == "STORE_ATTR"
        }
        names |= stored | members(start)
    return names


@pytest.mark.parametrize("line", MEMBERS.strip().splitlines())
def test_a_public_name_has_the_members_that_the_manual_shows(line):
    name, shown = line.split(":")
    assert set(shown.split()) <= members(resolve_name(f"chopchop.{name}"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_imports_only_public_names(page):
    for module, names in re.findall(r"from (chopchop[\w.]*) import \(?([\w, ]+)", page.read_text()):
        assert set(re.findall(r"\w+", names)) <= set((PUBLIC | LARGE)[module].split())


@pytest.mark.parametrize(
    "name", [*PUBLIC, *(pytest.param(name, marks=pytest.mark.large) for name in LARGE)]
)
def test_a_module_offers_exactly_its_public_names(name):
    module = import_module(name)
    assert sorted(module.__all__) == sorted((PUBLIC | LARGE)[name].split())
    assert all(hasattr(module, offered) for offered in module.__all__)
