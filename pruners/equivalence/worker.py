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
_DECLARING = frozenset({"ruleset", "datatype", "constructor", "relation"})
_OBEYED = _DECLARING | {"rewrite", "birewrite", "rule", "let", "union", "set", "function"}
# The limits decide how long the rules run, and nobody reads what egglog prints.
_SKIPPED = frozenset({"run", "run-schedule", "check", "extract", "print-size"})
# The fields in which egglog's commands, actions, facts and expressions hold one another.
_PARTS = ("rewrite", "rule", "action", "head", "body", "conditions", "lhs", "rhs", "expr", "args")
_PARTS_OF_DECLARATIONS = ("left", "right", "merge")
PIECES = re.compile(r';[^\n]*|"(?:\\.|[^"\\])*"|[()]|[^\s();]+', re.DOTALL)
_DEEPEST = 200
"""egglog's parser recurses, and would overflow its stack."""
NOTATION = "_notation"
"""The ruleset of bookkeeping. It always saturates, and is run so before and after each round."""


class EgglogMistake(Exception):
    """What is wrong, and at which offset of the source."""


def main() -> None:
    job = json.load(sys.stdin)
    _confine(job["bytes"], job["cpu_seconds"])
    sys.path[:] = job["path"]
    session = _EgglogSession(_bindings(job["egglog"]), job)
    _send("started")
    session.run_each(job["prelude"])
    try:
        for index, source in enumerate(job["sources"]):
            session.load(index, source)
        session.run_each(job["reference"])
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
    except EgglogMistake as mistake:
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


class _EgglogSession:
    """One e-graph, and what the user's commands have declared in it."""

    def __init__(self, egglog: Any, job: dict[str, Any]) -> None:
        self.egglog = egglog
        self.graph = egglog.EGraph()
        self.sort: str = job["sort"]
        self.constructors: list[str] = job["constructors"]
        self.numeric: dict[str, str] = job["numeric"]
        self.shorthands: dict[str, str] = job["shorthands"]
        self.declared = {*self.constructors, *self.numeric.values(), *job["relations"]}
        self.rulesets = [""]

    def run(self, text: str) -> Any:
        return self.graph.run_program(*self.graph.parse_program(text))

    def run_each(self, text: str) -> None:
        """One command at a time, since egglog copies the text that it parses into every node."""
        for _, start, end in commands_in(text):
            self.run(text[start:end])

    def rewrite(self) -> bool:
        """Apply every rule once, and say whether that changed the e-graph."""
        notation = f"(run-schedule (saturate (run {NOTATION})))"
        rules = "".join(f"(run {name} 1)" for name in self.rulesets)
        return any(output.report.updated for output in self.run(notation + rules + notation))

    def size(self) -> int:
        return sum(size for name, size in self.run("(print-size)")[0].sizes if name[0] != "_")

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
        for keyword, start, end in commands_in(source):
            if keyword in _SKIPPED:
                continue
            if keyword not in _OBEYED and keyword not in self.declared:
                allowed = ", ".join(sorted(_OBEYED))
                raise EgglogMistake(f"`{keyword}` is not allowed. Rules may use: {allowed}", start)
            text = source[start:end]
            place = f"<{index}@{start}>"
            self._check_calls(self.graph.parse_program(text, place), text, start)
            self._define_shorthands(text)
            if keyword not in _DECLARING:
                text = self._with_numbers(text, start)
            for command in self.graph.parse_program(text, place):
                self.graph.run_program(*self._declare(command))

    def _define_shorthands(self, text: str) -> None:
        """A shorthand is defined at its first use, so that a text may define the name itself."""
        before = ""
        for word in PIECES.findall(text):
            if (term := self.shorthands.pop(word.removeprefix("$"), None)) and before != "let":
                self.run(f"(let {word} {term})")
            before = word

    def _with_numbers(self, text: str, start: int) -> str:
        """The command as it is, or with integers for numerals if it computes with them.

        egglog's `+` also joins strings. It cannot if the command is well typed with `-` instead.
        """
        numeric = _renamed(text, self.numeric)
        if numeric == text == _renamed(text, {"+": "-"}):
            return text
        for reading in dict.fromkeys([text, numeric]):
            if (problem := self._type_error(_renamed(reading, {"+": "-"}))) is None:
                return reading
        if self._type_error(text) is None:
            raise EgglogMistake(
                "`+` would join two texts here. It adds only numbers, such as the decimal integers "
                "of a terminal for numerals",
                start,
            )
        if numeric != text:
            raise EgglogMistake(_renamed_back(problem or "", self.numeric), start)
        return text

    def _type_error(self, text: str) -> str | None:
        """What egglog has against a command. The e-graph is left as it was."""
        # egglog names a rule by its text, and refuses a second one of that name.
        trial = PIECES.sub(lambda word: "" if word[0][0] == ";" else word[0], text)
        if re.match(r"\(\s*(rule|(bi)?rewrite)\s", trial) and ":name" not in trial:
            trial = f'{trial[:-1]} :name "_trial")'
        self.run("(push)")
        try:
            self.run(trial)
        except self.egglog.EggSmolError as error:
            return str(error).strip().splitlines()[-1].strip()
        finally:
            self.run("(pop)")
        return None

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
                raise EgglogMistake(
                    f"`{name}` is not a constructor or an arithmetic primitive. Declared: {known}",
                    start + offset,
                )
            for field in _PARTS + _PARTS_OF_DECLARATIONS:
                if (child := getattr(part, field, None)) is not None:
                    stack.append(child)


def _renamed(text: str, names: dict[str, str]) -> str:
    return PIECES.sub(lambda word: names.get(word[0], word[0]), text)


def _renamed_back(message: str, names: dict[str, str]) -> str:
    for name, other in names.items():
        message = message.replace(other, name)
    return message


def commands_in(source: str) -> Iterator[tuple[str, int, int]]:
    """The first word and the extent of each outermost pair of parentheses."""
    depth = start = 0
    keyword = None
    for piece in PIECES.finditer(source):
        text = piece.group()
        if text.startswith(";"):
            continue
        if depth == 0:
            if text != "(":
                raise EgglogMistake(
                    f"expected a command in parentheses, not `{text}`", piece.start()
                )
            start, keyword = piece.start(), None
        elif keyword is None:
            keyword = text
        depth += (text == "(") - (text == ")")
        if depth > _DEEPEST:
            raise EgglogMistake(
                f"more than {_DEEPEST} parentheses are open. Name a part with `let`", start
            )
        if depth == 0:
            yield keyword or "", start, piece.end()
    if depth:
        raise EgglogMistake("this parenthesis is never closed", start)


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
