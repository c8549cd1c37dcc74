import pytest

from chopchop import ChopChopError
from chopchop.experiments.tsc import Tsc


def test_each_program_is_judged_alone(node):
    with Tsc() as tsc:
        assert tsc.errors("let n = 1; console.log(n);") == []
        assert tsc.errors("n;") == [2304]
        assert tsc.errors("n;", declarations="declare const n: number;") == []
        assert tsc.errors("let n: string = 1; n = ;") == [1109]
        assert tsc.diagnostics("\nlet n: string = 1;")[0].line == 2
        assert tsc.transpile("let n: number = 1;").split() == ["let", "n", "=", "1;"]
    with pytest.raises(ChopChopError, match="has ended"):
        tsc.errors("")


def test_the_papers_flags_are_not_strict(node):
    with Tsc("paper") as tsc:
        assert tsc.errors("function f(x) { return x; }") == []
        assert tsc.errors("'a'.padStart(2);") == [2550]


def test_a_missing_compiler_is_an_error_that_says_what_to_do(node, tmp_path, monkeypatch):
    monkeypatch.setenv("CHOPCHOP_TYPESCRIPT", str(tmp_path))
    with pytest.raises(ChopChopError, match="CHOPCHOP_TYPESCRIPT is"):
        Tsc()
    monkeypatch.delenv("CHOPCHOP_TYPESCRIPT")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ChopChopError, match="npm install typescript"):
        Tsc()


def test_a_compiler_that_died_fails_one_program_and_starts_again(node):
    with Tsc() as compiler:
        compiler._process.kill()
        with pytest.raises(ChopChopError, match="has ended"):
            compiler.transpile("1")
        assert "let x" in compiler.transpile("let x: number")
