"""Sweeps on a real local Ray, and on a mock of one."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from chopchop.experiments import cluster
from chopchop.experiments.cluster import _share
from chopchop.experiments.config import read_config
from chopchop.experiments.plan import plan
from chopchop.experiments.records import Record


class Death(Exception):
    pass


class MockRay:
    """Makes each call at once, with one worker, which dies at the task `t1`."""

    exceptions = SimpleNamespace(RayTaskError=ValueError, RayError=Death)

    def nodes(self):
        return [{"Alive": True, "Resources": {"CPU": 1}}]

    def remote(self, **options):
        return lambda _: SimpleNamespace(remote=lambda *_: self.actor())

    def actor(self):
        finished = []

        def run(batch):
            for each in batch.runs:
                if each.key.task == "t1":
                    return Death()
                finished.append(Record(key=each.key, config=each.config))

        return SimpleNamespace(
            run=SimpleNamespace(remote=run), collect=SimpleNamespace(remote=finished.copy)
        )

    def wait(self, results, timeout):
        return results, []

    def get(self, result):
        if isinstance(result, Death):
            raise result
        return result


def test_the_runs_behind_a_deadly_one_are_still_made(project, monkeypatch):
    monkeypatch.setattr(cluster, "_connection", lambda address: nullcontext(MockRay()))
    config, records = read_config(project.config), []
    cluster.run_on_ray(config, plan(config)[:1], records.append, "mock", 1)
    assert len({record.key for record in records}) == 48
    assert {record.key.task for record in records if record.error} == {"t1"}


@pytest.mark.large
def test_two_workers_one_killed_give_the_records_of_one_process(project):
    project.run()
    whole = project.take_untimed()
    for trace in project.folder.glob("loaded-*"):
        trace.unlink()
    (project.folder / "kill-t2").touch()
    ended = project.run_in_a_process("--ray", "local", "--workers", "2")
    assert ended.returncode == 0, ended.stderr
    assert "A worker died" in ended.stderr
    assert project.take_untimed() == whole
    processes = [trace.name.split("-")[1] for trace in project.folder.glob("loaded-*")]
    assert len(processes) == len(set(processes)) == 3


@pytest.mark.large
def test_a_run_that_kills_every_worker_fails_alone(project):
    project.edit("[0, 1, 2]", "[0]")
    (project.folder / "always-kill-t0").touch()
    ended = project.run_in_a_process("--ray", "local", "--modes", "semantic")
    assert ended.returncode == 1, ended.stderr
    assert len(project.records()) == 4
    errors = {run.key.task: run.error for run in project.records() if run.error}
    assert errors == {"t0": "3 workers died while making this run"}


@pytest.mark.parametrize(
    ("nodes", "workers", "count", "resources"),
    [
        ([{"CPU": 8, "GPU": 2}, {"CPU": 4}], None, 2, {"num_cpus": 0, "num_gpus": 1}),
        ([{"CPU": 8, "GPU": 2}], 3, 3, {"num_cpus": 0, "num_gpus": 0.5}),
        ([{"CPU": 8}, {"CPU": 4}, {}], None, 2, {"num_cpus": 4}),
        ([{"CPU": 8}], 3, 3, {"num_cpus": 2}),
        ([{"CPU": 1}], 2, 2, {"num_cpus": 0.5}),
    ],
)
def test_workers_ask_for_gpus_where_there_are_any(nodes, workers, count, resources):
    nodes = [{"Alive": True, "Resources": node} for node in nodes]
    nodes.append({"Alive": False, "Resources": {"GPU": 8}})
    assert _share(nodes, workers) == (count, resources)
