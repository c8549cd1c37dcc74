"""The names that users may rely on. One may be added here, and none may ever be taken away."""

from importlib import import_module

import pytest

PUBLIC = {
    "chopchop": """
        EMPTY BudgetError ChopChopError Cons Constraint Explanation Generation Grammar Group
        Interval Join Leaf Leaves LimitError Limits Matcher Nil Option ParseError Recipe Space Texts
        Union Vocabulary done fold generate guess hint load_model predicate pruner refuse union
        agenerate astream
        Objection
    """,
    "chopchop.cli": "main",
    "chopchop.decoding": """
        FinishedText
        Backtrack Done Event Generation LanguageModel Refusal Request Step Thought agenerate
        astream generate load_model
    """,
    "chopchop.experiments": "Benchmark Task",
    "chopchop.formats": """
        JSON JsonConstraint ToolCall at constraint_for drawn_from not_before open_gbnf open_schema
        sums_to tool_call tool_definitions unique with_words
        Part ReplyConstraint after_thought fenced in_prose tagged
    """,
    "chopchop.integrations.transformers": "ConstraintProcessor",
    "chopchop.pruners.equivalence": "PartialWarning equivalent_in equivalent_to grammar",
    "chopchop.pruners.python": "Mypy grammar valid_program",
    "chopchop.pruners.sql": "describe grammar valid_query",
    "chopchop.pruners.typescript": "grammar well_typed",
    "chopchop.rules": """
        Debts Refused Scheme Scope Substitution SuchThat Term each expect fits lookup narrow prefer
        require rule through word
    """,
    "chopchop.seeing": "Picture Profile Trace picture profile",
    "chopchop.serving": "Server ServerLimits",
    "chopchop.testing": """Audit Fault RuleBranch accepted_texts audit grammar_texts
        realizable_prefixes""",
}
LARGE = {
    "chopchop.integrations.llama_cpp": "ConstrainedLlama",
    "chopchop.integrations.vllm": "ConstraintProcessor",
}


@pytest.mark.parametrize(
    "name", [*PUBLIC, *(pytest.param(name, marks=pytest.mark.large) for name in LARGE)]
)
def test_a_module_offers_exactly_its_public_names(name):
    module = import_module(name)
    assert sorted(module.__all__) == sorted((PUBLIC | LARGE)[name].split())
    assert all(hasattr(module, offered) for offered in module.__all__)
