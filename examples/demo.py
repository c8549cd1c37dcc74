"""One task twice: as the model would write it, and then under `well_typed()`."""

import argparse
import sys

from chopchop import ChopChopError, generate, load_model
from chopchop.decoding import Backtrack, Event, Generation, Step
from chopchop.pruners.typescript import well_typed

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
TASK = "Write a TypeScript function that uses match to count the digits in a string."
START = "function countDigits(text: string): number {\n"
SHOWN = 12
"""The most positions with refusals to list."""


def styled(text: str, code: str) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if sys.stdout.isatty() else text


def write(text: str) -> None:
    """A model may write anything, the terminal's escape codes included."""
    safe = "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)
    print(safe, end="", flush=True)


def stream(event: Event) -> None:
    match event:
        case Step(refused=refused, text=text):
            if refused and sys.stdout.isatty():
                print(styled(repr(refused[0].text)[1:-1], "9;31"), end="")
            write(text)
        case Backtrack(text=text, reason=reason):
            print(styled(f"\n-- backing up ({reason.replace('_', ' ')}) --", "33"))
            write(text)


def list_refusals(result: Generation, prefix: str) -> None:
    lines, text = [], prefix
    for step in result.steps:
        if step.refused:
            tokens = ", ".join(repr(refusal.text or "<end>") for refusal in step.refused[:4])
            more = f" and {len(step.refused) - 4} more" if len(step.refused) > 4 else ""
            line = text.count("\n") + 1
            lines.append(f"  line {line}: refused {tokens}{more}; wrote {step.text!r}")
        text += step.text
    print(*lines[:SHOWN] or ["No token was refused."], sep="\n")
    if len(lines) > SHOWN:
        print(f"  and at {len(lines) - SHOWN} more positions")


def pace(result: Generation) -> str:
    count = max(1, len(result.tokens))
    return (
        f"{len(result.tokens)} tokens, {1000 * result.seconds / count:.1f} ms a token, "
        f"{1000 * result.total_check_seconds / count:.2f} ms of it in checks; "
        f"stop reason: {result.stop_reason}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="?", help="what to ask the model for")
    parser.add_argument("--model", default=MODEL, help="a name or a path")
    parser.add_argument("--prefix", help="how the program starts")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--temperature", type=float, default=0.0)
    parser.add_argument("--max-tokens", type=int, default=200)
    arguments = parser.parse_args()
    task = arguments.task or TASK
    prefix = arguments.prefix or ("" if arguments.task else START)

    print(f"Loading {arguments.model} ...", flush=True)
    model, constraint = load_model(arguments.model), well_typed()
    print(f"\n{task}")
    for title, wish in (("Unconstrained", None), ("Under well_typed()", constraint)):
        print(styled(f"\n== {title} ==\n", "1"))
        write(prefix)
        result = generate(
            model,
            task,
            wish,
            prefix=prefix,
            fence="typescript",
            seed=arguments.seed,
            temperature=arguments.temperature,
            max_tokens=arguments.max_tokens,
            on_event=stream,
        )
        print("" if result.text.endswith("\n") else "\n")
        if result.stop_reason == "interrupted":
            sys.exit(130)
        if wish is not None:
            list_refusals(result, prefix)
        if (explanation := constraint.explain(result.text)) is None:
            print(styled("Well typed.", "32"))
        else:
            write(f"{explanation}\n")
        print(pace(result))


if __name__ == "__main__":
    try:
        main()
    except ChopChopError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
