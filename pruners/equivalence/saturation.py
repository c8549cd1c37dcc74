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
from typing import IO, Any

from chopchop import ChopChopError, Limits
from chopchop.pruners.equivalence.automaton import Node
from chopchop.pruners.equivalence.rules import short_rules
from chopchop.pruners.equivalence.sources import Source
from chopchop.pruners.equivalence.terms import Language, Operand, Terms, name_of

_ROOT = "_root"
# Starting Python and reading the rules are not charged to `egraph_seconds`, but must end too.
_SETUP_SECONDS = 20
_BYTES, _BYTES_PER_NODE = 1 << 30, 4096


class PartialWarning(UserWarning):
    """The rules did not saturate. The constraint is sound, but refuses some equal programs."""


def definition(terms: Terms, root: Operand) -> str:
    """The egglog commands that make a term the reference."""
    actions = "".join(f"(let {name} {term}) " for name, term in terms.definitions(root, "new"))
    union = f"(union ({_ROOT}) {name_of(root, 'new')})"
    return f"(ruleset _define) (rule () ({actions}{union}) :ruleset _define) (run _define 1)"


def saturate(
    language: Language, reference: str, rules: Sequence[Source], limits: Limits, prelude: str = ""
) -> tuple[int, list[Node], str | None]:
    """The reference's class, the nodes, and the name of the limit that was reached, if any."""
    files = [source for source in rules if source.is_egglog]
    short = [rule for each in rules if not each.is_egglog for rule in short_rules(each, language)]
    declarations = f"{language.datatype()} (constructor {_ROOT} () {language.sort})"
    job = {
        "sort": language.sort,
        "constructors": [_ROOT, *language.constructors],
        "prelude": "\n".join([declarations, prelude, *dict.fromkeys(short)]),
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
        raise ChopChopError(f"egglog could not run the rules: {cause}")

    nodes = [Node(name, tuple(operands), state) for name, state, *operands in messages["graph"][0]]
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
