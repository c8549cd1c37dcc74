"""Masks for regular expressions and GBNF from cold, beside llguidance on the same input."""

from __future__ import annotations

from time import perf_counter

from benchmarks.replay import Bench, mask_step, report_ratio
from chopchop import Constraint

_LONG = "The river rose overnight and the lower road is closed."
_SHORT = "The parcel left the depot this morning."
"""On the longer sentence, llguidance runs out of items under the right-recursive rule."""
_JOBS = {
    "at most fifty words": ("regex", r"(\w+\s?){1,50}\.", _LONG),
    "at most 500 letters": ("regex", r"[\w ]{1,500}\.", _LONG),
    "right-recursive text": ("gbnf", 'root ::= text "."\ntext ::= [^.] text | [^.]', _SHORT),
    "left-recursive text": ("gbnf", 'root ::= text "."\ntext ::= text [^.] | [^.]', _SHORT),
}
_MAKERS = {"regex": Constraint.from_regex, "gbnf": Constraint.from_gbnf}


def run(bench: Bench) -> None:
    """Each figure is the time to load the source and to make a mask at each token."""
    from llguidance import LLMatcher, grammar_from, hf, numpy

    vocabulary = hf.from_tokenizer(bench.tokenizer)
    bitmask = numpy.allocate_token_bitmask(1, vocabulary.vocab_size)
    Constraint.from_regex("a").matcher(bench.tokenizer).mask()  # This builds the index.
    for name, (notation, source, text) in _JOBS.items():
        tokens = bench.tokens(text)
        start = perf_counter()
        peer = LLMatcher(vocabulary, grammar_from(notation, source), log_level=0)
        for token in tokens:
            numpy.fill_next_token_bitmask(peer, bitmask)
            assert peer.consume_token(token), peer.get_error()
        theirs, start = perf_counter() - start, perf_counter()
        steps = bench.seconds(_MAKERS[notation](source), [text], mask_step)
        assert len(steps) == len(tokens), "the text was refused"
        report_ratio(f"{name}, to llguidance's", perf_counter() - start, theirs, target=5)
