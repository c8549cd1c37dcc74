"""`chopchop generate`: a model writes an accepted text, which goes to standard output."""

import argparse
import json
import os
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chopchop import ChopChopError, generate, load_model
from chopchop.cli.choice import ChosenConstraint, add_constraint_arguments, choose
from chopchop.cli.inputs import STANDARD_INPUT, read_input
from chopchop.cli.program import INTERRUPTED, complain
from chopchop.cli.progress import progress_bar
from chopchop.decoding.model import RemoteModel
from chopchop.decoding.request import Request, require_count
from chopchop.decoding.results import Event, Generation, Step
from chopchop.files import read_text

if TYPE_CHECKING:
    from chopchop.seeing import Trace

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

# The options of `generate` that are flags of the same name. One not given keeps its default.
_OPTIONS = (
    ("max_tokens", int, "the budget, inside which the text is finished"),
    (
        "temperature",
        float,
        "0 is greedy, which is the default unless --seed or --samples asks for 0.5",
    ),
    ("seed", int, "sample, in a way that can be repeated"),
    ("prefix", str, "how the text starts"),
    ("suffix", str, "how the text ends"),
    ("system", str, "the system message"),
    ("top_k", int, "sample among the k likeliest tokens"),
    ("top_p", float, "sample among the likeliest tokens that hold this share"),
    ("repetition_penalty", float, "above 1, makes a token less likely to come again"),
    ("strategy", str, "mask, smc for sequential Monte Carlo, or beam"),
    ("particles", int, "how many particles smc keeps"),
    ("beams", int, "how many beams the beam search keeps"),
    ("length_penalty", float, "divides a beam's score by its length to this power"),
    ("think_tokens", int, "let the model think freely for this many tokens first"),
    ("think_until", str, "the tag that ends the thought, if not the fence"),
)


def add_model_arguments(parser: argparse.ArgumentParser, forms: str) -> None:
    add = parser.add_argument_group("the model").add_argument
    add(
        "--model",
        default=os.environ.get("CHOPCHOP_MODEL") or DEFAULT_MODEL,
        help=f"{forms} (default: $CHOPCHOP_MODEL, or {DEFAULT_MODEL})",
    )
    add("--device", help="where transformers runs the model, such as cpu or cuda")
    add(
        "--model-option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an option of load_model, such as n_ctx=8192 or dtype=float32",
    )


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    about = "have a model write a text that the constraint accepts"
    parser = commands.add_parser(
        "generate", help=about, description=f"{about}. Without a PROMPT, standard input is read."
    )
    add_constraint_arguments(parser, operands="PROMPT")
    add_model_arguments(parser, "a name, folder, GGUF file or URL")
    add = parser.add_argument_group("sampling").add_argument
    for name, kind, description in _OPTIONS:
        metavar = {int: "N", float: "X", str: "TEXT"}[kind]
        add(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=description)
    add(
        "--fill",
        metavar="FILE:LINE:COLUMN",
        help="write at this place of a file, and print the whole file. Both numbers count from 1",
    )
    add("--samples", type=int, default=1, metavar="N", help="how many texts to write")
    add("--time-limit", type=float, metavar="SECONDS", help="stop then, finished or not")
    add("--fence", metavar="LANGUAGE", help="the Markdown fence that the model writes in")
    add("--no-fence", dest="fence", action="store_const", const=False, help="open no fence")
    add("--raw", action="store_true", help="send the prompt as it is, with no chat template")
    add("--no-instruct", action="store_true", help="do not show the model the schema or the type")
    add(
        "--template-option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a variable of the chat template, such as reasoning_effort=low",
    )
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one line of JSON for each text")
    add("--trace", metavar="FILE.html", help="write a page that shows each token's refusals")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    choice = choose(args)
    prompt, options = _prompt(args, choice), _options(args, choice)
    # Mistakes are reported before the model takes its time to load.
    Request(prompt=prompt, **options)
    require_count("--samples", args.samples, least=1)
    trace = None if args.trace is None else _trace(args, choice, prompt, options.get("prefix", ""))
    model = _load(args)
    if choice.prefers_beams and _leaves_decoding_open(args) and not isinstance(model, RemoteModel):
        options = {"strategy": "beam", "length_penalty": 1.0} | options
    with progress_bar("generating", "tokens", quiet=args.quiet) as bar:

        def follow(event: Event) -> None:
            if trace is not None:
                trace(event)
            if isinstance(event, Step):
                bar.update()

        results = generate(
            model,
            prompt,
            choice.constraint,
            samples=args.samples,
            time_limit=args.time_limit,
            on_event=follow,
            measure_mass=trace is not None and not isinstance(model, RemoteModel),
            **options,
        )
    for number, result in enumerate(results):
        _print(result, number, as_json=args.json)
    if trace is not None:
        trace.save(args.trace)
    if any(result.stop_reason == "interrupted" for result in results):
        return INTERRUPTED
    return 0 if all(result.finished for result in results) else 1


def _leaves_decoding_open(args: argparse.Namespace) -> bool:
    """A trace follows one text token by token, so it too rules beams out."""
    flags = "temperature seed top_k top_p strategy think_tokens trace".split()
    return args.samples == 1 and all(getattr(args, flag) is None for flag in flags)


def _prompt(args: argparse.Namespace, choice: ChosenConstraint) -> str:
    match choice.operands:
        case [request] if request != STANDARD_INPUT:
            pass
        case [] if sys.stdin is None or sys.stdin.isatty():
            request = ""
        case [] | [_]:
            request = read_input(STANDARD_INPUT)
            request = request if args.raw else request.strip()
        case several:
            raise ChopChopError(f"got {len(several)} prompts. Put the prompt in quotes.")
    prompt = request if args.raw else choice.prompt(request)
    is_instructed = not (args.raw or args.no_instruct) and choice.constraint.instructions
    if not (prompt.strip() or is_instructed or args.fill or args.suffix):
        raise ChopChopError("give a prompt, as an argument or on standard input")
    return prompt


def _options(args: argparse.Namespace, choice: ChosenConstraint) -> dict[str, Any]:
    given = {name: value for name, _, _ in _OPTIONS if (value := getattr(args, name)) is not None}
    if args.fill is not None:
        if "prefix" in given or "suffix" in given:
            raise ChopChopError("--fill takes the prefix and the suffix from its file")
        given["prefix"], given["suffix"] = _around(args.fill)
    fence = args.fence if args.fence is not None or args.raw else choice.fence
    return given | {
        "fence": fence,
        "chat": not args.raw,
        "instruct": not args.no_instruct,
        "template_options": _assignments("--template-option", args.template_option) or None,
    }


def _around(place: str) -> tuple[str, str]:
    """The text of a file before a line and a column, and the text from there on."""
    if (match := re.fullmatch(r"(.+):([0-9]+):([0-9]+)", place, re.DOTALL)) is None:
        raise ChopChopError(f"--fill takes FILE:LINE:COLUMN, such as main.ts:12:5, not {place:.80}")
    path, line, column = match[1], int(match[2]), int(match[3])
    lines = (text := read_text(path)).split("\n")
    if not 1 <= line <= len(lines):
        raise ChopChopError(f"--fill: {path} has the lines 1 to {len(lines)}, and no line {line}")
    if not 1 <= column <= (last := len(lines[line - 1]) + 1):
        raise ChopChopError(f"--fill: line {line} of {path} has the columns 1 to {last}")
    offset = sum(len(earlier) + 1 for earlier in lines[: line - 1]) + column - 1
    return text[:offset], text[offset:]


def _assignments(flag: str, assignments: list[str]) -> dict[str, Any]:
    """Each `NAME=VALUE`, with the value read as JSON where it is JSON."""
    options = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals or not name.isidentifier():
            raise ChopChopError(f"{flag} takes NAME=VALUE")
        try:
            options[name] = json.loads(value)
        except ValueError:
            options[name] = {"True": True, "False": False}.get(value, value)
    return options


def _trace(args: argparse.Namespace, choice: ChosenConstraint, prompt: str, prefix: str) -> "Trace":
    from chopchop.seeing import Trace

    path = Path(args.trace)
    if path.is_dir() or not path.parent.is_dir():
        raise ChopChopError(f"--trace needs a file in a folder that exists, not {args.trace}")
    return Trace(choice.constraint, prompt=prompt, prefix=prefix)


def _load(args: argparse.Namespace) -> Any:
    options: dict[str, Any] = {} if args.device is None else {"device": args.device}
    options |= _assignments("--model-option", args.model_option)
    if args.quiet or not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    return load_model(args.model, **options)


def _print(result: Generation, number: int, *, as_json: bool) -> None:
    if as_json:
        fields = ["text", "finished", "stop_reason", "thought", "tokens", "tries", "forced_tokens"]
        fields += ["backtracks", "seed", "seconds", "error", "middle"]
        record = {"version": 1} | {name: getattr(result, name) for name in fields}
        record["objection"] = None if result.objection is None else asdict(result.objection)
        record["candidates"] = [
            {"text": each.text, "score": each.score, "probability": each.probability}
            for each in result.candidates
        ]
        print(json.dumps(record))
        return
    if number:
        print()
    print(result.text.removesuffix("\n"), flush=True)
    if not result.finished:
        why = f": {result.error}" if result.error else ""
        complain(f"the text is unfinished ({result.stop_reason}){why}")
    elif result.stop_reason == "budget":
        complain("the text is accepted, but partly forced. A larger --max-tokens may help.")
