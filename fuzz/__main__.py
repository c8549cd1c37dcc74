"""`python -m fuzz READER`: runs atheris on one reader. What fails is saved in build/fuzz/."""

import argparse
import sys
import traceback
import warnings

import atheris

_READING = [
    "chopchop.experiments",
    "chopchop.formats",
    "chopchop.pruners",
    "chopchop.syntax.lark_reader",
    "chopchop.syntax.lark_terminals",
    "chopchop.syntax.shaping",
    "chopchop.syntax.inlining",
    "chopchop.automata.derivatives",
    "chopchop.automata.patterns",
    "chopchop.automata.regex",
]
with atheris.instrument_imports(include=_READING):
    from fuzz.readers import READERS, ROOT


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("--seconds", type=int, default=600)
    options = parser.parse_args()
    reader, folder = READERS[options.reader], ROOT / "build/fuzz" / options.reader
    (corpus := folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(reader.seeds()):
        (corpus / f"seed-{number}").write_text(seed, encoding="utf-8")
    smallest: dict[str, int] = {}

    def run(data: bytes) -> None:
        """Goes on after a fault, and keeps the smallest input for each place that raises."""
        text = data.decode(errors="ignore")
        try:
            reader.survives(text)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            kind = f"{type(error).__name__}-{place.name.strip('<>')}-{place.lineno}"
            if len(text) < smallest.get(kind, sys.maxsize):
                smallest[kind] = len(text)
                (folder / f"fault-{kind}").write_bytes(text.encode())

    warnings.simplefilter("ignore")
    flags = [f"-max_total_time={options.seconds}", "-timeout=60", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], *flags, "-max_len=2000", str(corpus)], run)
    atheris.Fuzz()


main()
