"""A model completes code in the middle of a file, in a project that uses an npm package.

npm install --prefix examples/typescript_project
python examples/typescript_project.py [MODEL]
"""

import sys
from pathlib import Path

from chopchop import generate
from chopchop.pruners.typescript import well_typed

PROJECT = Path(__file__).with_suffix("")
FILE = "src/reminders.ts"


def main(model: str = "HuggingFaceTB/SmolLM2-360M-Instruct") -> None:
    constraint = well_typed(project=PROJECT, file=FILE)
    before, after = (PROJECT / FILE).read_text().split("/* the model writes here */")
    # The project's own types and those of the package both say what does not exist.
    for guess in ("differenceInDays(today, invoice.dueDate)", "format(today, 'd').days"):
        print(constraint.explain(before + guess + after), end="\n\n")
    result = generate(
        model,
        "Write daysLate in TypeScript, with differenceInDays(later, earlier) from date-fns.",
        constraint,
        prefix=before,
        suffix=after,
        fence="typescript",
        max_tokens=40,
        temperature=0,
    )
    print(result.text)


if __name__ == "__main__":
    main(*sys.argv[1:])
