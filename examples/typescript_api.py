"""A model writes TypeScript against your API, and cannot invent a member of it.

python examples/typescript_api.py [MODEL]
"""

import sys

from chopchop import generate
from chopchop.pruners.typescript import well_typed

API = """\
interface User { id: number; name: string; orders: Order[] }
interface Order { cents: number; status: "open" | "paid" }
declare function fetchUser(id: number): User | undefined;
"""
SIGNATURE = "function totalCents(userId: number): number"
PROMPT = f"""These are declared already:
{API}
Write `{SIGNATURE}`, the sum of the cents of a user's orders."""

# Without forward calls, a made-up function is refused at its first wrong letter.
constraint = well_typed(API, defines=SIGNATURE, forward_calls=False)


def main(model: str = "HuggingFaceTB/SmolLM2-360M-Instruct") -> None:
    for guess in ("fetchUser(userId).orders", "fetchUser(userId)!.purchases"):
        print(constraint.explain(f"{SIGNATURE} {{\n  const orders = {guess};"), end="\n\n")
    result = generate(
        model,
        PROMPT,
        constraint,
        prefix=f"{SIGNATURE} {{\n  const user = fetchUser(userId);\n",
        fence="typescript",
        max_tokens=120,
        temperature=0,
    )
    print(result.text)


if __name__ == "__main__":
    main(*sys.argv[1:])
