"""`chopchop check` and `chopchop explain`: one verdict for each text, in short or in full."""

import argparse
import json
from dataclasses import dataclass
from typing import Any

from chopchop import ChopChopError, Constraint, Explanation
from chopchop.cli.choice import add_constraint_arguments, choose
from chopchop.cli.inputs import STANDARD_INPUT, read_exact, typed_text
from chopchop.cli.program import MISTAKE, complain
from chopchop.files import plain_lines


def register_check(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    about = "say in one line whether each text is accepted"
    _add_arguments(commands.add_parser("check", help=about, description=about), _CheckedText.line)


def register_explain(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    about = "show where a text goes wrong, why, and what could have come"
    _add_arguments(commands.add_parser("explain", help=about, description=about), _CheckedText.full)


def _add_arguments(parser: argparse.ArgumentParser, describe: object) -> None:
    add_constraint_arguments(parser, operands="FILE ...")
    add = parser.add_argument
    add(
        "--text",
        type=typed_text,
        help="the text itself. With neither this nor a FILE, standard input is read",
    )
    add("--partial", action="store_true", help="pass a text that is only unfinished")
    add("--exact", action="store_true", help="take a file's line ends, and its last, as they are")
    add("--json", action="store_true", help="print one line of JSON for each text")
    parser.set_defaults(run=run, describe=describe)


@dataclass(frozen=True, slots=True)
class _CheckedText:
    """A text, where it came from, and why it is not accepted, if it is not."""

    source: str
    text: str
    explanation: Explanation | None

    @property
    def realizable(self) -> bool:
        return self.explanation is None or self.is_unfinished or self.is_judged

    @property
    def is_judged(self) -> bool:
        """Whether only a judge refuses the text, and so it is not known if more text would help."""
        return self.explanation is not None and self.explanation.objection is not None

    @property
    def is_unfinished(self) -> bool:
        why = self.explanation
        return why is not None and why.offset == len(self.text) and not self.is_judged

    def line(self) -> str:
        if (why := self.explanation) is None:
            return f"{self.source}: accepted"
        verdict = "unfinished" if self.is_unfinished else "refused"
        return f"{self.source}:{why.line}:{why.column}: {verdict}: {' '.join(why.reason.split())}"

    def full(self) -> str:
        return f"{self.source}: {self.explanation or 'accepted'}"

    def record(self) -> dict[str, Any]:
        why = self.explanation
        record = {"file": self.source, "accepted": why is None, "realizable": self.realizable}
        fields = ("offset", "line", "column", "reason", "expected")
        return {"version": 1} | record | {name: getattr(why, name, None) for name in fields}


def run(args: argparse.Namespace) -> int:
    choice = choose(args, ordered=False)
    if args.text is not None and choice.operands:
        raise ChopChopError(f"give --text or a file ({choice.operands[0]:.80}), not both")
    code = 0
    for path in choice.operands or [STANDARD_INPUT]:
        source = "<text>" if args.text is not None else "<stdin>" if path == "-" else path
        try:
            text = read_exact(path) if args.text is None else args.text
            check = _check if args.exact or args.text is not None else _check_file
            constraint = choice.for_file(path) if choice.for_file else choice.constraint
            verdict = check(constraint, source, text)
        except ChopChopError as error:
            # One bad file does not cost the verdicts of the others.
            complain(_complaint(error, source))
            if args.json:
                print(json.dumps({"version": 1, "file": source, "error": str(error)}))
            code = MISTAKE
            continue
        print(json.dumps(verdict.record()) if args.json else args.describe(verdict))
        passes = verdict.explanation is None or (args.partial and verdict.is_unfinished)
        code = max(code, 0 if passes else 1)
    return code


def _complaint(error: ChopChopError, source: str) -> str:
    if isinstance(error.__cause__, OSError):
        return f"{error}. To check a text that is in no file, use --text."
    return str(error) if str(error).startswith(source) else f"{source}: {error}"


def _check(constraint: Constraint, source: str, text: str) -> _CheckedText:
    return _CheckedText(source, text, constraint.explain(text))


def _check_file(constraint: Constraint, source: str, saved: str) -> _CheckedText:
    """Editors choose a file's line ends and add a last one, so neither is held against it."""
    text = plain_lines(saved)
    verdict = _check(constraint, source, text)
    if verdict.explanation is None or (saved != text and constraint.accepts(saved)):
        return _CheckedText(source, text, None)
    if text.endswith("\n") and (verdict.is_judged or verdict.explanation.offset >= len(text) - 1):
        without = _check(constraint, source, text[:-1])
        if without.explanation is None or not verdict.realizable:
            return without
    return verdict
