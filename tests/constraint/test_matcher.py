import gc
import random
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from lark import Lark, LarkError

from chopchop import (
    ChopChopError,
    Cons,
    Constraint,
    Grammar,
    Limits,
    Vocabulary,
    done,
    pruner,
    refuse,
)
from chopchop.engine.cursor import Cursor
from chopchop.tokens.trie import ROOT
from chopchop.tokens.walks import ProductState, TrieWalker, by_state
from tests.automata.regexes import regexes
from tests.engine.test_engines import grammar_of
from tests.engine.worlds import tables, texts, worlds

SOURCE = r"""
    start: statement*
    ?statement: "let" NAME "=" value ";" -> let | "show" "(" value ("," value)* ")" ";" -> show
    ?value: NAME -> name | ESCAPED_STRING -> text | value "+" NAME -> add | "(" value ")"
    NAME: /[a-zé]+/
    %import common (ESCAPED_STRING, WS, C_COMMENT)
    %ignore WS
    %ignore C_COMMENT
"""
PROGRAM = 'let café = "é\\" x"; /* 日本 */\n  let count = ((café + café));\nshow(count, "a");'


def declared_first(lexer="basic", **limits):
    """Names are declared once, before their use."""
    grammar = Grammar(SOURCE, lexer=lexer)
    ast = grammar.ast

    @pruner
    def known(node, names):
        match node:
            case ast.Let(name, value):
                return ast.Let(name.excluding(names), known(value, names))
            case Cons(first, rest):
                match done(first := known(first, names)):
                    case None:
                        return Cons(first, rest)
                    case ast.Let(name, _):
                        return Cons(first, known(rest, names | {name.text}))
                return Cons(first, known(rest, names))
            case ast.Name(name):
                return ast.Name(name.among(names, why=lambda text: f"{text} is not declared"))
            case ast.Add(left, name):
                return ast.Add(known(left, names), name.among(names))
        return node.map(lambda child: known(child, names))

    return Constraint(grammar, lambda space: known(space, frozenset()), limits=Limits(**limits))


def vocabulary_of(words, **options):
    return Vocabulary(
        [w.encode() if isinstance(w, str) else w for w in words], [len(words)], **options
    )


def assert_mask_is_allows(matcher):
    mask = matcher.mask()
    assert mask.dtype == bool and len(mask) == len(matcher.vocabulary)
    wrong = [token for token in range(len(mask)) if mask[token] != matcher.allows(token)]
    assert not wrong, (matcher.text, [matcher.vocabulary.tokens[token] for token in wrong])
    return mask


def walk(constraint, vocabulary, rng, steps):
    matcher = constraint.matcher(vocabulary)
    for _ in range(steps):
        mask = assert_mask_is_allows(matcher)
        for token, data in enumerate(vocabulary.tokens[:-1]):
            assert mask[token] == constraint.realizable(matcher.text + data)
        if not mask[:-1].any():
            break
        matcher.advance(rng.choice(mask[:-1].nonzero()[0]))


@settings(max_examples=80)
@given(worlds(), tables(waits=True), st.randoms(use_true_random=True))
def test_a_mask_is_allows_under_random_pruners(world, table, rng):
    assume(world.parses() is not None)
    constraint = Constraint(grammar_of(world), table.as_pruner())
    assume(constraint.realizable(""))
    walk(constraint, vocabulary_of([*texts(3)[1:], "a", "01"]), rng, steps=2)


@pytest.mark.parametrize("lexer", ["dynamic", "basic"])
@settings(max_examples=25)
@given(st.tuples(regexes, regexes), st.randoms(use_true_random=True))
def test_a_mask_is_allows_under_random_terminals(lexer, patterns, rng):
    source = 'start: (A | B "b")+\nA: /{}/\nB: /{}/\n%ignore " "'.format(*patterns)
    try:
        constraint = Constraint(Grammar(source, lexer=lexer))
    except ChopChopError:
        assume(False)
    pieces = [b"a", b"b", b" ", b"\xc3", b"\xa9"]
    words = [b"".join(word) for n in (1, 2, 3) for word in product(pieces, repeat=n)]
    walk(constraint, vocabulary_of(words), rng, steps=3)


@pytest.mark.parametrize("behind", ["(?<!\\n)", "(?<!\\n)(?<![ \\n] )", "(?<=[a ])", "(?<!a)"])
def test_ignored_text_is_allowed_exactly_if_something_can_follow_it(behind):
    source = f'start: "a" B | "ca" (B | "c")\nB: /{behind}b/\n%ignore " "\n%ignore "\\n"'
    constraint, lark = Constraint(Grammar(source)), Lark(source)
    words = ["".join(word) for n in (1, 2, 3) for word in product("abc \n", repeat=n)]

    def parses(text):
        try:
            return lark.parse(text) is not None
        except LarkError:
            return False

    for start, blank in product(["a", "ca"], ["", " ", "\n", "  ", "\n ", " \n", "\n  "]):
        prefix = start + blank
        can_end = any(parses(prefix + rest) for rest in ["b", " b", "\nb", "  b", "c"])
        assert constraint.realizable(prefix) == can_end, prefix
        assert constraint.space(prefix).is_empty != can_end, prefix
        if can_end:
            assert parses(constraint.complete(prefix))
            assert_mask_is_allows(constraint.matcher(vocabulary_of(words), prefix=prefix))


@given(st.sets(st.text("ab", min_size=1, max_size=3), min_size=1), st.text("ab", max_size=6))
def test_a_text_is_spelled_in_the_fewest_tokens(words, text):
    words, spellings, fewest = sorted(words), {""}, None
    for count in range(len(text) + 1):
        if text in spellings:
            fewest = count
            break
        spellings = {
            start + word for start in spellings for word in words if text.startswith(start)
        }
    tokens = vocabulary_of(words).spell(text.encode())
    assert (None if tokens is None else len(tokens)) == fewest
    assert tokens is None or "".join(words[token] for token in tokens) == text


@pytest.mark.parametrize("lexer", ["dynamic", "basic"])
def test_a_mask_is_allows_for_a_real_vocabulary(tokenizer, lexer):
    matcher = declared_first(lexer).matcher(tokenizer)
    for position, token in enumerate(tokenizer.encode(PROGRAM)):
        if position % 11 == len(lexer):
            assert_mask_is_allows(matcher)
        assert matcher.mask()[token]
        matcher.advance(token)
    assert matcher.mask()[tokenizer.eos_token_id]


def test_the_vectorized_walk_is_the_plain_one(tokenizer):
    def listed(walk):
        return {spot: sorted(tokens) for spot, tokens in by_state(walk).items()}

    trie = Vocabulary.of(tokenizer).index.trie
    for prefix in ['let a = "x', "let a", "/* *", "let a = (", " "]:
        cursor = Cursor.start(declared_first().caches.new_engine(hinting=False)).read(
            prefix.encode()
        )
        walker, [reading] = TrieWalker(trie, cursor.engine.speller), cursor.readings
        for terminal in cursor.engine.grammar.symbols[:12]:
            spot = ProductState(reading.lexer_state, terminal, cursor.engine.any_text)
            plain, fast = walker.node_by_node(ROOT, spot), walker.level_by_level(ROOT, spot)
            assert listed(plain) == listed(fast) and set(plain.exits) == set(fast.exits)


@settings(max_examples=30)
@given(st.sets(st.integers(1, len(PROGRAM.encode()) - 1)))
def test_any_cut_of_an_accepted_text_is_admitted(cuts):
    data, ends = PROGRAM.encode(), [0, *sorted(cuts), None]
    pieces = [data[ends[i] : ends[i + 1]] for i in range(len(ends) - 1)]
    matcher = declared_first().matcher(vocabulary_of(pieces))
    for token in range(len(pieces) + 1):
        assert matcher.mask()[token]
        matcher.advance(token)
    assert matcher.is_complete and matcher.text == data


def test_sentence_piece_drops_one_space_at_the_start():
    vocabulary = vocabulary_of([" a", "a", " ", "  a", " b"], drops_first_space=True)
    constraint = Constraint(Grammar('start: "a" " b"'))
    matcher = constraint.matcher(vocabulary)
    assert list(assert_mask_is_allows(matcher)) == [True, True, True, False, False, False]
    matcher.advance(2)
    assert list(assert_mask_is_allows(matcher)) == [False, True, False, False, False, False]
    assert not constraint.matcher(vocabulary, drop_first_space=False).allows(0)
    assert constraint.matcher(vocabulary, prefix="a").allows(4)


def test_a_forbidden_token_changes_nothing_and_forks_are_independent():
    matcher = Constraint(Grammar('start: "a"+ "b"')).matcher(vocabulary_of(["a", "b", None]))
    matcher.advance(0)
    for token in (2, 3, 4, -1):
        with pytest.raises(ChopChopError, match="not allowed"):
            matcher.advance(token)
    fork = matcher.fork()
    fork.advance(1)
    fork.advance(3)
    assert (matcher.text, fork.text, fork.is_complete) == (b"a", b"ab", True)
    assert list(assert_mask_is_allows(fork)) == [False, False, False, True]
    fork.rollback(2)
    assert list(fork.mask()) == list(matcher.mask())
    with pytest.raises(ChopChopError, match="take back 2"):
        fork.rollback(2)


def test_a_witness_is_one_that_the_vocabulary_can_spell():
    constraint = Constraint(Grammar('start: "a" | /[0-9]{2}/ "bc"'))
    vocabulary = vocabulary_of(["7", "bc", "b"])
    assert constraint.matcher(vocabulary).witness() == [0, 0, 1]


def test_threads_that_share_a_constraint_get_the_same_masks():
    vocabulary = vocabulary_of([*sorted(set(PROGRAM)), "let ", ");", '";', " c"])

    def masks(constraint, seed):
        rng, matcher, seen = random.Random(seed), constraint.matcher(vocabulary), []
        for _ in range(60):
            seen.append(matcher.mask()[:-1].nonzero()[0].tolist())
            matcher.advance(rng.choice(seen[-1]))
        return seen

    shared = declared_first(cache_entries=500)
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda seed: masks(shared, seed), range(24)))
    assert together == [masks(declared_first(), seed) for seed in range(24)]


def test_a_short_text_that_moves_to_caches_that_others_have_filled_collects_nothing(monkeypatch):
    constraint, collections = declared_first(cache_entries=4000), []
    texts = (f"let {'a' * n} = 1; let {'b' * n} = {'a' * n};" for n in range(1, 5000))
    matcher = constraint.matcher(vocabulary_of([" "]))
    first = constraint.caches.current(hinting=False)
    while (latest := constraint.caches.current(hinting=False)) is first or latest.size < 2000:
        constraint.realizable(next(texts))
    monkeypatch.setattr("chopchop.constraint.matcher._LONG_TEXT_ENTRIES", 1000)
    monkeypatch.setattr(gc, "collect", lambda: collections.append(1))
    for _ in range(128):
        matcher.advance(0)
    assert matcher._maskers is not first and not collections


def test_a_prefix_that_fills_the_caches_is_not_read_again_at_once():
    prefix = "".join(f'let {"a" * n} = "";' for n in range(1, 60))
    matcher = declared_first(cache_entries=200).matcher(vocabulary_of([" "]), prefix=prefix)
    first = matcher._maskers
    assert first.size > 200
    for _ in range(128):
        matcher.advance(0)
    assert matcher._maskers is first


def test_caches_go_with_their_constraint_and_their_vocabulary():
    constraint, vocabulary = declared_first(), vocabulary_of(["let", " "])
    constraint.matcher(vocabulary).mask()
    table = weakref.ref(vocabulary.index.trie.token_array)
    store = weakref.ref(constraint.caches.current(hinting=False).engine.lock)
    del vocabulary
    gc.collect()
    assert table() is None and store() is not None
    del constraint
    gc.collect()
    assert store() is None


def test_caches_go_with_an_owner_that_its_own_pruner_refers_to():
    class Owner:
        def __init__(self):
            self.constraint = Constraint(Grammar(SOURCE), lambda space: self.waiting(space, self))

        @pruner
        def waiting(self, node, argument):
            if done(node) and isinstance(node, Cons):
                return refuse(lambda: repr(self))
            return node.map(lambda child: self.waiting(child, done(child) or argument))

    owner = Owner()
    matcher = owner.constraint.matcher(vocabulary_of(sorted(set(PROGRAM))), prefix="show(a")
    assert matcher.mask().any()
    assert owner.constraint.explain("show(a);").reason == repr(owner)
    gone = weakref.ref(owner)
    del owner, matcher
    gc.collect()
    assert gone() is None
