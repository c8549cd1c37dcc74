"""A sweep of a user's own plug-in, through the command line."""

import json
import re
import signal

import pytest

from chopchop.experiments.records import RecordFile

RUNS = 4 * 4 * 3  # modes, tasks, seeds


def test_each_mode_gives_what_its_constraint_promises(project):
    code, printed = project.run()
    assert code == 0
    assert len(project.records()) == RUNS
    assert all(run.success and run.finished for run in project.records("semantic"))
    grammar = project.records("grammar")
    assert all(re.fullmatch(r"\d(\+\d)*", run.text) for run in grammar)
    assert any("2" in run.text and not run.success for run in grammar)
    assert any(not re.fullmatch(r"\d(\+\d)*", run.text) for run in project.records("unconstrained"))
    assert f"{RUNS} runs are recorded" in printed
    assert len(list(project.folder.glob("loaded-*"))) == 1


def test_a_record_says_what_made_it(project):
    project.run("--modes", "semantic")
    row = json.loads(project.file.read_text().splitlines()[0])
    assert (row["version"], row["revision"], row["protocol"]) == (1, "toy-1", "ours")
    assert row["seed"] in (0, 1, 2)
    assert row["config"]["options"] == {"max_tokens": 9}
    assert {"python", "lark", "chopchop-decoding"} <= row["versions"].keys()
    assert row["tokens"] == len(row["text"]) + 1 == sum(row["tries"].values())
    assert str(project.folder) not in project.file.read_text()


def test_retry_starts_as_unconstrained_and_stays_within_the_tokens(project):
    project.run("--modes", "unconstrained", "retry")
    first = {run.key[4:]: run for run in project.records("unconstrained")}
    retried = project.records("retry")
    for run in retried:
        assert run.tokens <= 9 + 1
        assert run.success or run.tokens >= 9
        if first[run.key[4:]].success:
            assert (run.text, run.attempts) == (first[run.key[4:]].text, 1)
    assert any(run.success and run.attempts > 1 for run in retried)


def test_only_our_protocol_finishes_a_model_that_never_stops(project):
    project.edit('Babbler"', f'Babbler", script = {[1, 4] * 10}')
    project.run("--modes", "semantic")
    assert {(r.success, r.stop_reason) for r in project.records()} == {(True, "budget")}
    project.file.unlink()
    project.edit("version = 1", 'protocol = "paper"')
    project.run("--modes", "semantic")
    assert {(r.success, r.stop_reason) for r in project.records()} == {(False, "max_tokens")}


def test_the_papers_protocol_counts_every_try(project):
    project.edit('Babbler"', 'Babbler", script = [2, 5]')
    project.edit("version = 1", 'protocol = "paper"')
    project.add("[custom_modes.short]\nmax_tries = 1")
    project.run("--modes", "short")
    assert {(r.stop_reason, r.total_tries, r.tokens) for r in project.records()} == {
        ("max_tries", 1, 0)
    }
    assert project.records()[0].config["options"]["mask_after"] is None


@pytest.mark.parametrize(
    ("script", "success"), [([6, 1, 6], True), ([1], False), ([6, 1, 6, 5], False)]
)
def test_in_the_papers_protocol_a_free_reply_must_be_one_fence(project, script, success):
    project.edit('Babbler"', f'Babbler", script = {script}')
    project.edit("version = 1", 'protocol = "paper"')
    project.add('fence = ""')
    project.run("--modes", "unconstrained")
    assert {run.success for run in project.records()} == {success}


def test_a_mode_may_bring_its_own_constraint(project):
    project.add('[custom_modes.ones]\nconstraint = "sums.py:only_ones"\nmask_after = false')
    assert project.run("--modes", "ones")[0] == 0
    assert set("".join(run.text for run in project.records("ones"))) == {"1", "+"}


def test_a_killed_sweep_goes_on_with_nothing_lost_or_doubled(project):
    project.run()
    whole = project.take_untimed()
    (project.folder / "kill-t2").touch()
    assert project.run_in_a_process().returncode == -signal.SIGKILL
    kept = project.file.read_bytes()
    assert 0 < len(project.records()) < RUNS
    project.file.write_bytes(kept + kept[:70])
    assert project.run()[0] == 0
    assert project.file.read_bytes().startswith(kept)
    assert project.take_untimed() == whole


def test_ctrl_c_records_no_interrupted_run(project):
    project.run()
    whole = project.take_untimed()
    (project.folder / "interrupt-t2").touch()
    assert project.run()[0] == 130
    (project.folder / "interrupt-t2").unlink()
    project.run()
    assert project.take_untimed() == whole


def test_a_time_limit_stops_after_a_record(project):
    code, printed = project.run("--minutes", "1e-9")
    assert (code, len(project.records())) == (1, 1)
    assert f"{RUNS - 1} are left" in printed


def test_a_finished_sweep_loads_no_model(project):
    project.run()
    before = project.file.read_bytes()
    assert project.run()[0] == 0
    assert project.file.read_bytes() == before
    assert len(list(project.folder.glob("loaded-*"))) == 1


def test_failing_tasks_are_recorded_and_harm_no_other(project):
    (project.folder / "prompts.txt").write_text("Add.\nAdd.\ncrash the model\nAdd.\n")
    project.add('prompts = "prompts.txt"\nmodes = ["semantic"]')
    hooks = [project.folder / "bad-constraint-t0", project.folder / "bad-judge-t1"]
    for hook in hooks:
        hook.touch()
    code, printed = project.run()
    assert code == 1
    assert "9 ended in an error" in printed
    assert {(run.key.task, run.error, run.success) for run in project.records()} == {
        ("t0", "ValueError: no constraint", False),
        ("t1", "ValueError: no verdict", False),
        ("t2", "RuntimeError: out of memory", False),
        ("t3", None, True),
    }
    assert all(run.text for run in project.records() if run.key.task == "t1")
    for hook in hooks:
        hook.unlink()
    project.run("--rerun", "failed")
    assert {run.key.task for run in project.records() if run.error} == {"t2"}
    assert len(project.records()) == 12


def test_a_judge_that_exits_fails_its_run_alone(project):
    (project.folder / "exit-t1").touch()
    assert project.run("--modes", "semantic")[0] == 1
    assert len(project.records()) == 12
    assert {(r.key.task, r.error) for r in project.records() if r.error} == {
        ("t1", "SystemExit: 3")
    }


def test_a_full_disk_ends_the_sweep_and_blames_no_task(project, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    code, printed = project.run()
    assert code == 2
    assert "No space left" in printed
    assert not any(run.error for run in project.records())


@pytest.mark.parametrize(
    ("file", "addition", "message"),
    [
        ("sweep.toml", "max_tokens = 7", "max_tokens was 9 and is 7"),
        ("sweep.toml", "count = 5", "count was not set and is 5"),
        ("sums.py", "# A change.", "sums.py was edited"),
        ("prompts.txt", "Please.", "the task was edited"),
    ],
)
def test_a_change_is_noticed_and_nothing_is_lost(project, file, addition, message):
    (project.folder / "prompts.txt").write_text("Add.")
    project.add('prompts = "$SUMS_HOOKS/prompts.txt"')
    project.run()
    before = project.file.read_bytes()
    with (project.folder / file).open("a") as changed:
        changed.write(addition)
    code, printed = project.run()
    assert code == 2
    assert message in printed
    assert project.file.read_bytes() == before
    assert project.run("--rerun", "changed")[0] == 0
    assert (project.folder / "sweep.jsonl.replaced").read_bytes() == before
    assert len(project.records()) == 12


def test_a_longer_axis_extends_the_sweep(project):
    project.run()
    before = project.file.read_bytes()
    project.edit("[0, 1, 2]", "[1, 2, 3]")
    code, printed = project.run()
    assert code == 0
    assert "also holds 16 runs that this config lacks" in printed
    assert project.file.read_bytes().startswith(before)
    assert len(project.records()) == RUNS + 16


def test_two_sweeps_cannot_share_a_file(project):
    with RecordFile(project.file):
        code, printed = project.run()
    assert code == 2
    assert "another sweep" in printed


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "config of version 2"),
        ("version = 1", "version = ", "line 1"),
        ("version = 1", 'protocol = "papr"', "Did you mean paper?"),
        ("version = 1", 'modes = ["semantics"]', "Did you mean semantic?"),
        ("seeds", "seed", "Did you mean seeds?"),
        ("[0, 1, 2]", "[0, 0]", "seeds lists 0 twice"),
        ("[1.0]", '["hot"]', "temperatures must be a list of numbers"),
        ("[1.0]", "[-1]", "temperature must be a number, 0 or more"),
        ("batch_size = 2", "batch_size = 0", "batch_size must be a whole number"),
        ('name = "toy", ', "", "a model needs a `name`"),
        ('kind = "sums.py:Sums"', "", "kind must be typescript, equivalence"),
        ("sums.py:Sums", "sums.py:Babbler", "must be a subclass"),
        ("sums.py:Sums", "lost.py:Sums", "lost.py"),
        ('Sums"', 'Sums"\ncuont = 1', "It takes count, prompts, fence"),
        ('Sums"', 'Sums"\ncount = 0', "has no tasks"),
        ('Sums"', 'Sums"\nprompts = "$NO_SUCH_VARIABLE/x"', "NO_SUCH_VARIABLE is not set"),
        ('Sums"', 'Sums"\n[custom_modes.m]\ntopk = 1', "Did you mean top_k?"),
        ('Sums"', 'Sums"\n[custom_modes.m]\nstrategy = "beams"', "strategy must be"),
        ('Sums"', 'Sums"\n[custom_modes.m]\nconstraint = "sums.py:lost"', "lost"),
    ],
)
def test_a_mistake_in_the_config_is_named_before_any_work(project, old, new, message):
    project.edit(old, new)
    code, printed = project.run()
    assert code == 2
    assert message in printed
    assert not project.file.exists()


def test_retry_with_beams_takes_the_first_candidate_that_passes(project):
    mode = 'constraint = "none"\nstrategy = "beam"\nbeams = 8'
    project.add(f"[custom_modes.best]\n{mode}\n[custom_modes.checked]\n{mode}\nretry = true")
    project.edit("seeds = [0, 1, 2]", "seeds = [0]")
    plug_in = project.folder / "sums.py"
    plug_in.write_text(plug_in.read_text().replace(r"[13](\+[13])*", "3").replace("13579", "3"))
    project.run("--modes", "best", "checked")
    best, checked = (sum(run.success for run in project.records(m)) for m in ("best", "checked"))
    assert (best, checked) == (0, 4) and {run.attempts for run in project.records("checked")} == {1}


def test_the_beam_modes_run_where_they_are_named(project):
    project.edit("seeds = [0, 1, 2]", 'seeds = [0]\nmodes = ["beam", "beam-filtered"]')
    assert project.run()[0] == 0
    assert [run.success for run in project.records("beam")] == [True] * 4
    assert {run.config["constraint"] for run in project.records("beam-filtered")} == {"none"}
    assert all(run.tokens < run.forward_passes <= 4 * 10 for run in project.records("beam"))
