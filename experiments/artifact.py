"""The paper's public repository: how to get it, and its tasks and recorded runs."""

import csv
import io
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from chopchop.errors import ChopChopError
from chopchop.experiments.records import Key, Record
from chopchop.files import read_text

URL = "https://github.com/large-loris-models/chopchop.git"
COMMIT = "681083a"

_MODELS = (
    ("deepseek", "DeepSeek-Coder-6.7b (recorded)"),
    ("llama7b", "CodeLlama-7b (recorded)"),
    ("llama13b", "CodeLlama-13b (recorded)"),
)
_MODES = (
    # Ours, then its names in the files of equivalence and of TypeScript, then its constraint.
    ("unconstrained", "unconstrained", "Unconstrained", "none"),
    ("grammar", "gcd", "GCD", "grammar"),
    ("semantic", "constrained", "TypedCD", "semantic"),
)
_TEMPERATURES = ("0.01", "0.3", "0.5", "0.7", "1.0")


def fetch(folder: Path, url: str = URL, commit: str = COMMIT) -> None:
    """Clones the repository at the commit, unless `folder` already holds the artifact."""
    if (folder / "experiments/egraph/paper_data").is_dir():
        return
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ChopChopError(f"{folder} holds something other than the paper's artifact")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        # A clone that is cut short must not be taken for the artifact next time.
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            clone = Path(scratch, "clone")
            check_out(url, commit, clone)
            if folder.exists():
                folder.rmdir()
            clone.rename(folder)
    except OSError as error:
        raise ChopChopError(f"cannot write {folder}: {error.strerror}") from error


def check_out(url: str, commit: str, folder: Path, *files: str) -> None:
    """Clones a repository into a new folder, with all the files of the commit, or only these."""
    if not re.fullmatch("[0-9a-f]{7,64}", commit):
        raise ChopChopError(f"{commit!r} is not the hash of a commit")
    if not shutil.which("git"):
        raise ChopChopError(f"fetching {url} needs git, and `git` is not on PATH")
    _git("clone", "--no-checkout", "--", url, str(folder))
    _git("-C", str(folder), "checkout", *([] if files else ["--detach"]), commit, "--", *files)


def _git(*arguments: str) -> None:
    ended = subprocess.run(["git", *arguments], capture_output=True, text=True)
    if ended.returncode:
        raise ChopChopError(f"cannot fetch the repository: {ended.stderr.strip()}")


def system_message(artifact: Path, kind: str) -> str:
    name = "context.md" if kind == "equivalence" else "context.txt"
    return read_text(_part(artifact, kind) / "benchmarks" / name).rstrip()


def references(artifact: Path) -> dict[str, str]:
    """The program of each equivalence task."""
    files = sorted(_part(artifact, "equivalence").glob("benchmarks/*.egglog"))
    return {file.stem: read_text(file).partition("\n")[0].lstrip(";").strip() for file in files}


def prompts(artifact: Path) -> dict[str, str]:
    """The comment and the signature of each TypeScript task."""
    files = sorted(_part(artifact, "typescript").glob("benchmarks/mbpp_benchmarks/*/prompt.txt"))
    return {file.parent.name: read_text(file) for file in files}


def recorded_runs(artifact: Path) -> list[Record]:
    """Every run behind the paper's tables. `text` is the whole reply, fence included."""
    records: list[Record] = []
    equivalence = _part(artifact, "equivalence") / "paper_data"
    typescript = _part(artifact, "typescript") / "paper_data"
    for benchmark, infix in (("equivalence", ""), ("equivalence-delimited", "-codeblock")):
        for short, model in _MODELS:
            for mode, name, _, constraint in _MODES:
                stem = short.replace("deepseek", "deepseek-coder") + infix
                config = {"kind": "equivalence", "constraint": constraint}
                records += _read(equivalence / f"{stem}-{name}.csv", benchmark, model, mode, config)
    for short, model in _MODELS:
        for mode, _, name, constraint in _MODES:
            for temperature in _TEMPERATURES:
                path = typescript / f"{name}_temp_{temperature}_model_{short}.csv"
                config = {"kind": "typescript", "constraint": constraint}
                records += _read(path, "typescript", model, mode, config)
    return records


def _part(artifact: Path, kind: str) -> Path:
    part = Path("experiments", "egraph" if kind == "equivalence" else "typescript")
    if not (artifact / part).is_dir():
        raise ChopChopError(
            f"{artifact} is not the paper's artifact: it has no folder {part}. "
            "`chopchop experiments fetch DIR` clones it."
        )
    return artifact / part


def _read(
    path: Path, benchmark: str, model: str, mode: str, config: Mapping[str, str]
) -> Iterator[Record]:
    rows = csv.DictReader(io.StringIO(read_text(path)))
    try:
        for row in rows:
            task = (row.get("benchmark_name") or row["benchmark"]).removesuffix(".egglog")
            finished = _truth(row["llm_finished"])
            timed_out = _truth(row.get("timed_out", "false"))
            # The column prints a Counter of (tries, tokens) pairs.
            tries = re.findall(r"\((\d+), (\d+)\)", row["tries_per_token"])
            yield Record(
                key=Key(benchmark, "paper", model, mode, float(row["temperature"]), 0, task),
                config=config,
                success=_truth(row.get("did_compile") or row["success"]),
                finished=finished,
                stop_reason="end" if finished else "time_limit" if timed_out else "limit",
                text=row["output"],
                tokens=int(row["num_tokens_generated"]),
                total_tries=int(row["num_tokens_guessed"]),
                tries={int(count): int(tokens) for count, tokens in tries},
                check_seconds=float(row["total_realizability_time"]),
                seconds=float(row["execution_time"]),
            )
    except KeyError as error:
        raise ChopChopError(f"{path} has no column {error}") from None
    except (ValueError, TypeError, AttributeError, csv.Error) as error:
        raise ChopChopError(f"{path}, line {rows.line_num}: a damaged row: {error}") from None


def _truth(cell: str) -> bool:
    if cell.strip().lower() not in ("true", "false"):
        raise ValueError(f"{cell!r} is neither True nor False")
    return cell.strip().lower() == "true"
