"""The type-safety benchmark: write a function, judged by the real compiler and by its tests."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from chopchop import Constraint
from chopchop.errors import ChopChopError
from chopchop.experiments import artifact as paper
from chopchop.experiments.benchmark import Benchmark, Task, Verdict, require_switches
from chopchop.experiments.execution import Runner, node_version
from chopchop.experiments.multipl_e import Problem, read_problems, repair_problems
from chopchop.experiments.prompt_examples import examples_in
from chopchop.experiments.tsc import Tsc

SHIPPED = Path(__file__).parent / "tasks/typescript.jsonl"
_SYSTEM = (
    "You are a TypeScript programmer. Answer with the code of the function in one typescript "
    "block, without examples, tests or explanations."
)


class TypeScript(Benchmark):
    """`tasks` is a MultiPL-E file. With `artifact`, the paper's tasks and prompts are used, and
    `tasks` gives their tests. With neither, the shipped tasks are. `allow_network` lets the tests
    run on a machine that cannot keep generated code from the network. With `repairs`, a file of
    programs that do not compile, each task is to mend one of them. With `prefer_examples`, a
    search's candidate that gets the prompt's examples right is taken first.
    """

    # In the paper a run succeeds if its code compiles, however it ended.
    judges_unfinished = True

    def __init__(
        self,
        tasks: Path | None = None,
        artifact: Path | None = None,
        allow_network: bool = False,
        repairs: Path | None = None,
        prefer_examples: bool = False,
    ) -> None:
        require_switches(allow_network=allow_network, prefer_examples=prefer_examples)
        self._allow_network, self._prefer_examples = allow_network, prefer_examples
        self._file, self._repairs = tasks, repairs
        self._artifact = artifact
        self._compilers: dict[str, Tsc] = {}

    def tasks(self, protocol: str) -> Iterator[Task]:
        system = paper.system_message(self._artifact, "typescript") if self._artifact else _SYSTEM
        problems = self._problems()
        for problem in repair_problems(self._repairs, problems) if self._repairs else problems:
            prefix = problem.signature + ("" if protocol == "paper" else " {")
            data = {"tests": problem.tests}
            yield Task(problem.id, problem.request, system, prefix, "typescript", data)

    def _problems(self) -> list[Problem]:
        if not self._artifact:
            return read_problems(self._file or SHIPPED)
        prompts = paper.prompts(self._artifact)
        tests = {each.id: each.tests for each in (read_problems(self._file) if self._file else [])}
        if self._file and (missing := [name for name in prompts if name not in tests]):
            raise ChopChopError(
                f"{self._file} lacks {len(missing)} of the paper's tasks, such as {missing[0]}. "
                "They are in MultiPL-E's TypeScript translation of MBPP."
            )
        return [Problem(name, prompt, tests.get(name, "")) for name, prompt in prompts.items()]

    def limits(self, protocol: str) -> Mapping[str, Any]:
        if protocol == "paper":
            return {"max_tokens": 400, "max_tries": 400, "row_time_limit": 150}
        return {"max_tokens": 400}

    def constraint(self, task: Task) -> Constraint:
        return self._well_typed

    def check(self, task: Task, text: str, protocol: str) -> bool:
        return not self._compiler(protocol).errors(text)

    def looks_right(self, task: Task, text: str, protocol: str) -> bool:
        examples = examples_in(task.prompt) if self._prefer_examples else []
        equal = 'require("node:assert").deepEqual'
        checks = "".join(f"{equal}({call}\n, {value}\n);\n" for call, value in examples)
        return not checks or self._runner.run(text, checks).passed

    def judge(self, task: Task, text: str, protocol: str) -> Verdict:
        errors = self._compiler(protocol).errors(text)
        verdict: dict[str, bool | str] = {"success": not errors}
        if errors:
            verdict["tsc"] = " ".join(f"TS{code}" for code in errors)
        if task.data["tests"]:
            outcome = self._runner.run(text, task.data["tests"])
            verdict["passes"] = outcome.passed
            if not outcome.passed:
                verdict["tests"] = outcome.error or outcome.status
        return verdict

    def versions(self) -> Mapping[str, str]:
        if any(problem.tests for problem in self._problems()):
            _ = self._runner  # If the tests cannot run, say so before anything is generated.
        return {"typescript": self._compiler("ours").version, "node": node_version()}

    def close(self) -> None:
        for compiler in self._compilers.values():
            compiler.close()

    @cached_property
    def _well_typed(self) -> Constraint:
        from chopchop.pruners.typescript import well_typed

        return well_typed()

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self._compiler("ours"), allow_network=self._allow_network)

    def _compiler(self, protocol: str) -> Tsc:
        if protocol not in self._compilers:
            self._compilers[protocol] = Tsc("paper" if protocol == "paper" else "strict")
        return self._compilers[protocol]
