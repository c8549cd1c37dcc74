"""A user's plug-in file: a toy model, tasks, a constraint and a judge, for sums of odd digits."""

import os
import re
import signal
from pathlib import Path

import numpy as np

from chopchop import Constraint, Grammar, Vocabulary, pruner
from chopchop.experiments import Benchmark, Task

grammar = Grammar(r"""
    ?start: sum
    ?sum: lit | sum "+" lit -> add
    lit: /[0-9]/
""")
Lit = grammar.ast.Lit
TOKENS = [None, b"1", b"2", b"3", b"+", b"x", b"```"]


@pruner
def digits(node, pattern):
    match node:
        case Lit(digit):
            return Lit(digit.matching(pattern))
    return node.map(lambda child: digits(child, pattern))


def only_ones(task):
    return Constraint(grammar, lambda space: digits(space, "1"))


class Babbler:
    """Prefers a digit after a sign and a sign after a digit, and makes mistakes."""

    revision = "toy-1"
    context_length = None

    def __init__(self, script=None):
        self.vocabulary = Vocabulary(TOKENS, [0])
        self.script = script
        Path(os.environ["SUMS_HOOKS"], f"loaded-{os.getpid()}-{os.urandom(4).hex()}").touch()

    def encode(self, prompt, opening):
        if "crash the model" in str(prompt):
            raise RuntimeError("out of memory")
        return [4]

    def predictor(self):
        return lambda sequences: np.array([self.logits(tokens) for tokens in sequences])

    def logits(self, tokens):
        if self.script is not None:
            return 100.0 * np.eye(len(TOKENS))[[*self.script, 0][len(tokens) - 1]]
        after_digit = tokens[-1] in (1, 2, 3)
        return np.log([8, 1, 1, 1, 8, 1, 1e-9] if after_digit else [1, 6, 6, 6, 1, 1, 1e-9])


class Sums(Benchmark):
    """A file `WHAT-TASK` in `$SUMS_HOOKS` makes that go wrong for the task."""

    def __init__(self, count=4, prompts: Path | None = None, fence=None):
        self.prompts = prompts.read_text().splitlines() if prompts else ["Add."] * count
        self.fence = fence

    def tasks(self, protocol):
        for index, prompt in enumerate(self.prompts):
            yield Task(f"t{index}", prompt, fence=self.fence)

    def limits(self, protocol):
        return {"max_tokens": 9}

    def constraint(self, task):
        if hook("bad-constraint", task).exists():
            raise ValueError("no constraint")
        return Constraint(grammar, lambda space: digits(space, "[13579]"))

    def judge(self, task, text, protocol):
        if hook("bad-judge", task).exists():
            raise ValueError("no verdict")
        if hook("exit", task).exists():
            raise SystemExit(3)
        if hook("interrupt", task).exists():
            raise KeyboardInterrupt
        if hook("always-kill", task).exists() or removed(hook("kill", task)):
            os.kill(os.getpid(), signal.SIGKILL)
        return {"success": bool(re.fullmatch(r"[13](\+[13])*", text)), "passes": text == "1"}


def hook(what, task):
    return Path(os.environ["SUMS_HOOKS"], f"{what}-{task.id}")


def removed(path):
    try:
        path.unlink()
    except FileNotFoundError:
        return False
    return True
