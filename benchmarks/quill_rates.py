"""How often a model writes well-typed Quill, a language that it has never seen.

Run `python -m benchmarks.quill_rates`. The judge is examples/quill_checker.py.
"""

import argparse
import json
import re
from pathlib import Path

from chopchop import Constraint, generate, load_model
from examples.quill import grammar, quill
from examples.quill_checker import is_well_typed

SYSTEM = "You write programs in Quill. Its types are Int, Bool, and declared records and choices."
EXAMPLES = {
    "a function `area` for a record Box with a width and a height": (
        "record Box { width: Int, height: Int }\nfun area(b: Box): Int = b.width * b.height;"
    ),
    "a function `price` for a choice Ticket, which is Free, or Paid with an amount": (
        "choice Ticket { Free, Paid(Int) }\n"
        "fun price(t: Ticket): Int = match t { Free => 0, Paid(n) => n };"
    ),
    "a function `clip` that makes a record Level from a number, at most 9": (
        "record Level { value: Int }\n"
        "fun clip(n: Int): Level = if n > 9 then Level(value = 9) else Level(value = n);"
    ),
}
TASKS = [
    "a function `larger` that gives the larger of two numbers",
    "a function `factorial` of a number",
    "a function `is_adult` for a record Person with an age",
    "a function `swap` that exchanges the two fields of a record Pair",
    "a function `add` that adds two records Point, each with x and y",
    "a function `deposit` that adds an amount to the balance of a record Account",
    "a function `next` for a choice Light, which is Red, Green or Yellow",
    "a function `sides` for a choice Shape, which is Triangle, Square, or Polygon with a count",
    "a function `or_zero` for a choice Maybe, which is Nothing, or Just with a number",
    "a function `is_ok` for a choice Result, which is Ok with a number, or Failed",
    "a function `sign` that turns a number into a choice Sign: Negative, Zero or Positive",
    "a function `seconds` for a record Time with minutes and hours",
]
MODES = {
    "no constraint": {"constraint": None},
    "grammar": {"constraint": Constraint(grammar), "budget": False},
    "pruner": {"constraint": quill, "budget": False},
    "pruner, with the budget": {"constraint": quill, "budget": True},
}


def chat(task: str) -> list[dict[str, str]]:
    messages = [{"role": "system", "content": SYSTEM}]
    for request, program in EXAMPLES.items():
        messages.append({"role": "user", "content": f"Write {request}."})
        messages.append({"role": "assistant", "content": f"```quill\n{program}\n```"})
    return [*messages, {"role": "user", "content": f"Write {task}."}]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--samples", type=int, default=4, help="for each task and mode")
    parser.add_argument("--texts", type=Path, help="write every program to this JSONL file")
    args = parser.parse_args()
    model, records = load_model(args.model), []
    tasks = [task for task in TASKS for _ in range(args.samples)]
    print("| mode | finished | well typed | and defines the function |\n| --- | --- | --- | --- |")
    for mode, options in MODES.items():
        results = generate(
            model, list(map(chat, tasks)), fence="quill", temperature=0.7, seed=0, max_tokens=100,
            batch_size=48, **options,
        )  # fmt: skip
        typed = [result.finished and is_well_typed(result.text) for result in results]
        asked = [
            good and bool(re.search(rf"\bfun\s+{task.split('`')[1]}\s*\(", result.text))
            for good, task, result in zip(typed, tasks, results, strict=True)
        ]
        counts = (sum(result.finished for result in results), sum(typed), sum(asked))
        print(f"| {mode} |", *(f"{count} of {len(tasks)} |" for count in counts), flush=True)
        records += [
            {"mode": mode, "task": task, "text": r.text, "stop": r.stop_reason, "well_typed": good}
            for good, task, r in zip(typed, tasks, results, strict=True)
        ]
        if args.texts:
            args.texts.write_text("".join(json.dumps(record) + "\n" for record in records))


if __name__ == "__main__":
    main()
