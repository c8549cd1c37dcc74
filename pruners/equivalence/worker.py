"""The process that runs egglog: a job comes in as JSON, and the e-graph goes out after each round.

egglog cannot be interrupted inside a round, and one round can take all the memory there is. In a
process of its own it can be killed, and the last e-graph that it reported still stands. This file
is run as a script, and imports nothing from the rest of the package.
"""

import contextlib
import importlib
import json
import re
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

# egglog's Python build also has primitives that run Python, so a file may call only these.
_PRIMITIVES = frozenset(
    {"+", "-", "*", "/", "%", "<", "<=", ">", ">=", "!=", "&", "|", "^", "<<", ">>"}
    | {"min", "max", "abs", "and", "or", "not", "xor", "bool-=", "bool-<", "bool->", "to-string"}
)
_OBEYED = frozenset(
    {"rewrite", "birewrite", "rule", "ruleset", "let", "union", "set"}
    | {"datatype", "constructor", "function", "relation"}
)
# The limits decide how long the rules run, and nobody reads what egglog prints.
_SKIPPED = frozenset({"run", "run-schedule", "check", "extract", "print-size"})
# The fields in which egglog's commands, actions, facts and expressions hold one another.
_PARTS = ("rewrite", "rule", "action", "head", "body", "conditions", "lhs", "rhs", "expr", "args")
_PARTS_OF_DECLARATIONS = ("left", "right", "merge")
_PIECES = re.compile(r';[^\n]*|"(?:\\.|[^"\\])*"|[()]|[^\s();]+', re.DOTALL)


class _Mistake(Exception):
    """What is wrong, and at which offset of the source."""


def main() -> None:
    job = json.load(sys.stdin)
    _confine(job["bytes"], job["cpu_seconds"])
    sys.path[:] = job["path"]
    session = _Session(_bindings(job["egglog"]), job["sort"], job["constructors"])
    _send("started")
    session.run(job["prelude"])
    try:
        for index, source in enumerate(job["sources"]):
            session.load(index, source)
        session.run(job["reference"])
        _send("graph", session.read_out())
        for _ in range(job["rounds"]):
            if not session.rewrite():
                _send("stopped", None)
                return
            if session.size() > job["nodes"]:
                _send("stopped", "egraph_nodes")
                return
            _send("graph", session.read_out())
        _send("stopped", "egraph_rounds")
    except _Mistake as mistake:
        _send("mistake", index, *mistake.args)
    except session.egglog.EggSmolError as error:
        _send(*_located(str(error), job["sources"]))


def _send(*message: object) -> None:
    print(json.dumps(message), flush=True)


def _confine(memory: int, seconds: int) -> None:
    """Where the system allows: write no file, and end even if the parent is gone."""
    if sys.platform != "win32":
        import resource

        for kind, bound in (
            (resource.RLIMIT_DATA, memory),
            (resource.RLIMIT_CPU, seconds),
            (resource.RLIMIT_FSIZE, 0),
            (resource.RLIMIT_CORE, 0),
        ):
            with contextlib.suppress(ValueError, OSError, OverflowError):
                resource.setrlimit(kind, (bound, bound))


def _bindings(folders: list[str]) -> Any:
    """egglog's compiled core alone. The package around it takes ten times as long to import."""
    package = sys.modules["egglog"] = ModuleType("egglog")
    package.__path__ = folders
    return importlib.import_module("egglog.bindings")


class _Session:
    def __init__(self, egglog: Any, sort: str, constructors: list[str]) -> None:
        self.egglog = egglog
        self.graph = egglog.EGraph()
        self.sort = sort
        self.constructors = constructors
        self.declared = set(constructors)
        self.rulesets = [""]

    def run(self, text: str) -> Any:
        return self.graph.run_program(*self.graph.parse_program(text))

    def rewrite(self) -> bool:
        """Apply every rule once, and say whether that changed the e-graph."""
        outputs = self.run("".join(f"(run {name} 1)" for name in self.rulesets))
        return any(output.report.updated for output in outputs)

    def size(self) -> int:
        return sum(size for _, size in self.run("(print-size)")[0].sizes)

    def read_out(self) -> list[list[object]]:
        """A row for each node: its constructor, its class, and its children's classes or texts."""
        classes: dict[object, int] = {}

        def plain(value: object, sort: str) -> int | str:
            if sort == self.sort:
                return classes.setdefault(value, len(classes))
            read = self.graph.value_to_i64 if sort == "i64" else self.graph.value_to_string
            return str(read(value))

        tables = self.graph.freeze().functions
        return [
            [name, plain(row.output, self.sort), *map(plain, row.inputs, tables[name].input_sorts)]
            for name in self.constructors
            for row in tables[name].rows
        ]

    def load(self, index: int, source: str) -> None:
        """Obey a text that is not trusted, one checked command at a time."""
        for keyword, start, end in _commands(source):
            if keyword in _SKIPPED:
                continue
            if keyword not in _OBEYED and keyword not in self.declared:
                allowed = ", ".join(sorted(_OBEYED))
                raise _Mistake(f"`{keyword}` is not allowed. Rules may use: {allowed}", start)
            text = source[start:end]
            for command in self.graph.parse_program(text, f"<{index}@{start}>"):
                self._check_calls(command, text, start)
                self.graph.run_program(*self._declare(command))

    def _declare(self, command: Any) -> list[Any]:
        """Note what a command declares. It may repeat the language's own declarations."""
        egglog = self.egglog
        if isinstance(command, egglog.Datatype):
            new = [each for each in command.variants if each.name not in self.constructors]
            self.declared.update(variant.name for variant in new)
            if command.name == self.sort:
                return [
                    egglog.Constructor(
                        each.span, each.name, egglog.Schema(each.types, self.sort), None, False
                    )
                    for each in new
                ]
        elif isinstance(command, egglog.Constructor | egglog.FunctionCommand | egglog.Relation):
            self.declared.add(command.name)
        elif isinstance(command, egglog.AddRuleset):
            self.rulesets.append(command.name)
        return [command]

    def _check_calls(self, command: Any, text: str, start: int) -> None:
        stack = [command]
        while stack:
            part = stack.pop()
            if isinstance(part, list):
                stack += part
                continue
            name = part.name if isinstance(part, self.egglog.Call) else None
            if isinstance(part, self.egglog.Change):
                name = type(part.change).__name__.lower()
            if name is not None and name not in self.declared and name not in _PRIMITIVES:
                known = ", ".join(sorted(each for each in self.declared if each[0] != "_"))
                offset = len(text.encode()[: getattr(part.span, "i", 0)].decode(errors="ignore"))
                raise _Mistake(
                    f"`{name}` is not a constructor or an arithmetic primitive. Declared: {known}",
                    start + offset,
                )
            for field in _PARTS + _PARTS_OF_DECLARATIONS:
                if (child := getattr(part, field, None)) is not None:
                    stack.append(child)


def _commands(source: str) -> Iterator[tuple[str, int, int]]:
    """The first word and the extent of each outermost pair of parentheses."""
    depth = start = 0
    keyword = None
    for piece in _PIECES.finditer(source):
        text = piece.group()
        if text.startswith(";"):
            continue
        if depth == 0:
            if text != "(":
                raise _Mistake(f"expected a command in parentheses, not `{text}`", piece.start())
            start, keyword = piece.start(), None
        elif keyword is None:
            keyword = text
        depth += (text == "(") - (text == ")")
        if depth > 200:
            raise _Mistake("more than 200 parentheses are open. Name a part with `let`", start)
        if depth == 0:
            yield keyword or "", start, piece.end()
    if depth:
        raise _Mistake("this parenthesis is never closed", start)


def _located(message: str, sources: list[str]) -> tuple[object, ...]:
    """egglog counts lines within a command, which `load` named after its source and its offset."""
    found = re.search(r"In (\d+):(\d+)\S* of <(\d+)@(\d+)>: ", message)
    if not found:
        return "failed", message
    line, column, index, start = map(int, found.groups())
    before = sources[index][start:].split("\n")[: line - 1]
    offset = start + sum(len(each) + 1 for each in before) + column - 1
    reason = message[found.end() :].splitlines()[-1].strip()
    return "mistake", index, reason, min(offset, len(sources[index]))


if __name__ == "__main__":
    main()
