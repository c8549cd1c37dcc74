"""Grow the e-graph of a reference within the limits, in a process that can be killed."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, NamedTuple

from chopchop import ChopChopError, Limits
from chopchop.pruners.equivalence.automaton import ENode
from chopchop.pruners.equivalence.sources import GivenText
from chopchop.pruners.equivalence.terms import Operand, TermLanguage, Terms
from chopchop.pruners.equivalence.worker import NOTATION

_ROOT, _PART = "_root", "_part"
# egglog takes memory in the square of a command's length, so a reference is defined in pieces.
_UNIONS_PER_RULE = 32
# Starting Python and reading the rules are not charged to `egraph_seconds`, but must end too.
_SETUP_SECONDS = 20
# The worker's memory: a base for egglog itself, and more for each node that the limits allow.
_BYTES, _BYTES_PER_NODE = 900 << 20, 4096


class PartialWarning(UserWarning):
    """The rules did not saturate. The constraint is sound, but refuses some equal programs."""


def definition(terms: Terms, root: Operand) -> str:
    """The egglog commands that make a term the reference. `(_part 7)` names its term number 7."""

    def spelled(operand: Operand) -> str:
        return f"({_PART} {operand})" if isinstance(operand, int) else str(operand)

    unions = [
        f"(union {spelled(number)} ({' '.join([constructor, *map(spelled, operands)])}))"
        for number, constructor, operands in terms.within(root)
    ]
    unions.append(f"(union ({_ROOT}) {spelled(root)})")
    rules = (
        f"(rule () ({' '.join(unions[start : start + _UNIONS_PER_RULE])}) :ruleset _define)"
        for start in range(0, len(unions), _UNIONS_PER_RULE)
    )
    return f"(ruleset _define) {' '.join(rules)} (run _define 1)"


class EgglogRules(NamedTuple):
    """All that egglog is to obey, beside the reference."""

    own: Sequence[str]
    """Commands that were made here, and need no checking."""
    given: Sequence[GivenText]
    relations: Sequence[str] = ()
    """What `own` declares, and `given` may call."""


def saturate(
    language: TermLanguage, reference: str, rules: EgglogRules, limits: Limits
) -> tuple[int, list[ENode], str | None]:
    """The reference's class, the nodes, and the name of the limit that was reached, if any."""
    files = rules.given
    declarations = [language.datatype(), f"(constructor {_ROOT} () {language.sort})"]
    declarations.append(f"(constructor {_PART} (i64) {language.sort})")
    job = {
        "sort": language.sort,
        "constructors": [_ROOT, *language.constructors],
        "numeric": dict(language.numeric),
        "shorthands": dict(language.shorthands),
        "relations": list(rules.relations),
        "prelude": "\n".join([*declarations, f"(ruleset {NOTATION})", *dict.fromkeys(rules.own)]),
        "sources": [source.text for source in files],
        "reference": reference,
        "rounds": int(min(limits.egraph_rounds, sys.maxsize)),
        "nodes": limits.egraph_nodes,
        "bytes": _BYTES + _BYTES_PER_NODE * int(min(limits.egraph_nodes, 1 << 32)),
        "cpu_seconds": 2 * _SETUP_SECONDS + int(min(limits.egraph_seconds, 1 << 30)),
    }
    messages = _run(job, min(limits.egraph_seconds, threading.TIMEOUT_MAX))
    if "mistake" in messages:
        index, message, offset = messages["mistake"]
        raise files[index].error(offset, message)
    if "failed" in messages or "graph" not in messages:
        (cause,) = messages.get("failed") or messages["died"]
        if "memory allocation" in cause:
            raise limits.exceeded("egraph_nodes", "nodes' worth of memory to read these rules")
        raise ChopChopError(f"egglog could not run the rules: {cause}")

    nodes = [ENode(name, tuple(operands), state) for name, state, *operands in messages["graph"][0]]
    root = next(node.state for node in nodes if node.constructor == _ROOT)
    (limit,) = messages["stopped"]
    if limit is not None:
        warnings.warn(
            f"the rules had not saturated at Limits.{limit} = {getattr(limits, limit):,}. What "
            "the constraint accepts is equal to the reference, but it refuses some equal programs.",
            PartialWarning,
            stacklevel=3,
        )
    return root, [node for node in nodes if node.constructor != _ROOT], limit


def _run(job: dict[str, object], seconds: float) -> dict[str, Any]:
    """The worker's last message of each kind."""
    spec = find_spec("egglog")
    if spec is None or spec.submodule_search_locations is None:
        raise ChopChopError(
            "equivalence needs egglog. Install ChopChop with its `equivalence` extra, "
            'or run: pip install "egglog>=13.2,<14"'
        )
    path = [entry for entry in sys.path if isinstance(entry, str) and os.path.isabs(entry)]
    job = {**job, "egglog": list(spec.submodule_search_locations), "path": path}
    with tempfile.TemporaryFile() as request:
        request.write(json.dumps(job).encode())
        request.seek(0)
        with subprocess.Popen(
            [sys.executable, "-I", "-S", "-B", str(Path(__file__).with_name("worker.py"))],
            stdin=request,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, "RAYON_NUM_THREADS": "1"},
        ) as process:
            assert process.stdout is not None
            try:
                return _listen(process, process.stdout, seconds)
            finally:
                process.kill()


def _listen(process: "subprocess.Popen[bytes]", lines: IO[bytes], seconds: float) -> dict[str, Any]:
    late = threading.Event()

    def alarm(delay: float) -> threading.Timer:
        def ring() -> None:
            late.set()
            process.kill()

        timer = threading.Timer(delay, ring)
        timer.start()
        return timer

    last: dict[str, bytes] = {}
    complaint = "it ended without a word"
    timer = alarm(_SETUP_SECONDS)
    try:
        for line in lines:
            if not line.startswith(b'["'):
                complaint = line.decode(errors="replace").strip() or complaint
            elif line.endswith(b"\n"):  # A line that was cut short by the kill does not count.
                kind = line[2 : line.index(b'"', 2)].decode()
                if kind == "graph" and kind not in last:
                    timer.cancel()
                    timer = alarm(seconds)
                last[kind] = line
    finally:
        timer.cancel()
    # A worker that ends unasked in the middle of a round has outgrown its memory.
    return {
        "stopped": ["egraph_seconds" if late.is_set() else "egraph_nodes"],
        "died": [f"reading them took over {_SETUP_SECONDS} s" if late.is_set() else complaint],
        **{kind: json.loads(line)[1:] for kind, line in last.items()},
    }
