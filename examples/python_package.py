"""A model writes Python against a private package, and cannot invent a member or a keyword of it.

python examples/python_package.py [MODEL]
"""

import sys
from pathlib import Path

from chopchop import generate
from chopchop.pruners.python import valid_program

SIGNATURE = "def total_kilos(town: str) -> float"
PROMPT = f"""In the package `stockroom`, `open_depot(town)` gives a depot. A depot can list its
crates, and a crate has a weight in kilos. Write `{SIGNATURE}`, the weight of all crates."""
START = f"""from stockroom import open_depot


{SIGNATURE}:
    total = 0.0
    for crate in open_depot(town)."""

constraint = valid_program(
    source=Path(__file__).with_name("private"), modules=["math"], defines=SIGNATURE
)


def main(model: str = "HuggingFaceTB/SmolLM2-360M-Instruct") -> None:
    for guess in ("get_crates()", "list_crates(limit=9)", "list_crates():\n        crate.weight"):
        print(constraint.explain(START + guess), end="\n\n")
    # The prompt gives no member's exact name. The constraint supplies them.
    result = generate(
        model, PROMPT, constraint, prefix=START, fence="python", max_tokens=60, temperature=0
    )
    print(result.text)


if __name__ == "__main__":
    main(*sys.argv[1:])
