"""`Trace`: a run of `generate` as one page, with no script and nothing to fetch."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from itertools import product
from os import PathLike
from uuid import uuid4

from chopchop import Constraint, Generation, LimitError
from chopchop.decoding.results import Backtrack, Done, Event, Refusal, Step, Thought
from chopchop.seeing.output import visible, write

_EXPLAINED = 4
"""Refusals shown for one token."""
_CHARACTERS_EXPLAINED = 40_000
"""Each reason costs a reading of the whole text, so this many characters are read for one page."""
_REFUSALS = {
    "constraint": "the constraint refuses it",
    "budget": "the text could not be finished within max_tokens",
    "dead_end": "no way to finish was found after it",
    "ignored": "too much white space or comment in a row",
}
_BACKTRACKS = {
    "dead_end": "a dead end",
    "budget": "the text could not be finished within max_tokens",
    "low_mass": "the model gave too little to the allowed tokens",
    "value": "a judge refused the finished text",
    "suffix": "the model went on into the suffix",
}
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


@dataclass(slots=True)
class _LoggedToken:
    step: Step
    before: str
    taken_back: bool = False


@dataclass(slots=True)
class _AnswerLog:
    text: str
    log: list[_LoggedToken | Backtrack] = field(default_factory=list)
    thought: str = ""
    result: Generation | None = None


class Trace:
    """Pass it to `generate` as `on_event`, with `measure_mass=True`. Then `save` it.

    It also shows itself in a notebook. The constraint, if it is given, says why each refused token
    was refused.

        trace = Trace(constraint, prompt=prompt)
        generate(model, prompt, constraint, on_event=trace, measure_mass=True)
        trace.save("run.html")
    """

    def __init__(
        self, constraint: Constraint | None = None, *, prompt: str = "", prefix: str = ""
    ) -> None:
        self._constraint, self._prompt, self._prefix = constraint, prompt, prefix
        self._rows: dict[int, _AnswerLog] = {}
        self._reasons: dict[tuple[str, Refusal], str] = {}

    def __call__(self, event: Event) -> None:
        row = self._rows.setdefault(event.row, _AnswerLog(self._prefix))
        match event:
            case Step():
                row.log.append(_LoggedToken(event, row.text))
                row.text += event.text
            case Backtrack():
                for entry in row.log:
                    if isinstance(entry, _LoggedToken) and entry.step.position >= event.position:
                        entry.taken_back = True
                row.log.append(event)
                row.text = event.text
            case Thought():
                row.thought += event.text
            case Done():
                row.result = event.result

    def save(self, path: str | PathLike[str]) -> None:
        write(path, self.html())

    def html(self) -> str:
        """A whole page."""
        return "\n".join(
            [
                '<!doctype html><html lang="en"><meta charset="utf-8">',
                f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                "<title>ChopChop trace</title>",
                self._part("t"),
                "</html>\n",
            ]
        )

    def _repr_html_(self) -> str:
        """A notebook may hold several traces, so the anchors of each have a name of their own."""
        return self._part(f"t{uuid4().hex}-")

    def _part(self, anchors: str) -> str:
        """An element whose styles affect nothing around it, and whose `$` starts no formula."""
        style = files("chopchop.seeing").joinpath("trace.css").read_text(encoding="utf-8")
        self._explain_refusals()
        parts = [
            f'<div class="chopchop-trace tex2jax_ignore mathjax_ignore"><style>{style}</style>',
            "<h1>ChopChop trace</h1>",
            _block("Prompt", self._prompt),
            '<p class="legend"><span class="free">nothing refused</span> '
            '<span class="retried">after refusals</span> '
            '<span class="forced">forced by the budget</span> Click a token for its details.</p>',
        ]
        for number, row in sorted(self._rows.items()):
            parts += self._section(number, row, f"{anchors}{number}")
        return "\n".join([*parts, "</div>"])

    def _explain_refusals(self) -> None:
        """Asks the constraint about the first refusal at each token, then the second, and so on."""
        if not isinstance(self._constraint, Constraint):
            return
        tokens = [e for row in self._rows.values() for e in row.log if isinstance(e, _LoggedToken)]
        characters = 0
        for rank, token in product(range(_EXPLAINED), tokens):
            for refusal in token.step.refused[rank : rank + 1]:
                text = token.before + refusal.text
                if refusal.why != "constraint" or (token.before, refusal) in self._reasons:
                    continue
                if (characters := characters + len(text)) > _CHARACTERS_EXPLAINED:
                    return
                with suppress(LimitError):
                    found = self._constraint.explain(text)
                    if found and (found.offset < len(text) or not refusal.text):
                        self._reasons[token.before, refusal] = found.reason

    def _section(self, number: int, row: _AnswerLog, anchor: str) -> Iterator[str]:
        tokens = [(i, e) for i, e in enumerate(row.log) if isinstance(e, _LoggedToken)]
        kept = [(index, token.step) for index, token in tokens if not token.taken_back]
        facts = [
            f"stopped by: {row.result.stop_reason}" if row.result else "not finished",
            f"tokens: {sum(not step.is_end for _, step in kept)}",
            f"refused: {sum(token.step.tries - 1 for _, token in tokens)}",
            f"forced: {sum(step.forced for _, step in kept)}",
            f"backtracks: {len(row.log) - len(tokens)}",
        ]
        yield f"<section><h2>Answer{f' {number + 1}' if len(self._rows) > 1 else ''}</h2>"
        yield f'<p class="facts">{escape(" · ".join(facts))}</p>{_block("Thought", row.thought)}'
        # A model may write the prefix's last characters again, so the result has the last word.
        whole, written = (
            row.result.text if row.result else row.text,
            "".join(s.text for _, s in kept),
        )
        start = whole[: len(whole) - len(written)] if whole.endswith(written) else self._prefix
        links = "".join(
            f'<a class="{_style(step)}{" end" * step.is_end}" href="#{anchor}-{index}">'
            f"{_text(step.text)}</a>"
            for index, step in kept
        )
        yield f'<pre class="text"><span class="prefix">{_text(start)}</span>{links}</pre>'
        yield "<table><tr><th>#<th>token<th>probability<th>allowed mass<th>refused here, and why"
        for index, entry in enumerate(row.log):
            if isinstance(entry, Backtrack):
                reason = _text(_BACKTRACKS.get(entry.reason, entry.reason))
                yield f'<tr class="backtrack"><td colspan="5">Back to #{entry.position}: {reason}'
            else:
                yield self._line(f"{anchor}-{index}", entry)
        yield "</table></section>"

    def _line(self, anchor: str, token: _LoggedToken) -> str:
        step = token.step
        notes = [
            f"{_token(refusal.text) or '<i>the end, or part of a character:</i>'} "
            + _text(self._why(token.before, refusal))
            for refusal in step.refused[:_EXPLAINED]
        ]
        if (more := max(step.tries - 1, len(step.refused)) - len(notes)) > 0:
            notes.append(f"and {more} more")
        mass = ""
        if step.allowed_mass is not None:
            mass = f'<meter value="{step.allowed_mass:.3f}"></meter> {_percent(step.allowed_mass)}'
        shown = "<i>the end</i>" if step.is_end else _token(step.text, _style(step))
        shown = shown or "<i>part of a character</i>"
        return (
            f'<tr id="{anchor}" class="{"gone" * token.taken_back}"><td>{step.position}'
            f"<td>{shown}{' <b>forced</b>' * step.forced}<td>{_percent(step.probability)}"
            f"<td>{mass}<td>{'<br>'.join(notes)}"
        )

    def _why(self, before: str, refusal: Refusal) -> str:
        return self._reasons.get((before, refusal)) or _REFUSALS.get(refusal.why, refusal.why)


def _style(step: Step) -> str:
    return "forced" if step.forced else "retried" if step.tries > 1 or step.refused else "free"


def _text(text: str) -> str:
    return escape(visible(text, keep="\n\t"))


def _token(text: str, style: str = "refused") -> str:
    shown = escape(visible(text)).replace(" ", "␣")
    return f'<code class="{style}">{shown}</code>' if text else ""


def _block(heading: str, text: str) -> str:
    return f"<h3>{heading}</h3><pre>\n{_text(str(text))}</pre>" if text else ""


def _percent(share: float | None) -> str:
    return "" if share is None else "&lt;0.1%" if share < 0.001 else f"{share:.1%}"
