"""How the time to load `declarations=` grows with their size.

python -m benchmarks.typescript_declarations
"""

import time

from chopchop.pruners.typescript import well_typed


def declarations(count: int) -> str:
    """Interfaces that refer to one another in a circle, with a function for each."""
    return "".join(
        f"/** Type {n}. */\n"
        f"export interface T{n} {{ id: number; next?: T{(n + 1) % count}; go(a: 1): T{n}[] }}\n"
        f"export declare function f{n}(value: T{n}): string;\n"
        for n in range(count)
    )


def main() -> None:
    for count in (110, 220, 440, 880):
        text, start = declarations(count), time.process_time()
        assert well_typed(text).accepts(
            f"function g(t: T0) {{ return f1(t.next!) + f{count - 1}; }}"
        )
        print(f"{len(text) / 1000:6.0f} KB in {time.process_time() - start:.1f} s of CPU")


if __name__ == "__main__":
    main()
