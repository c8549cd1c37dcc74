"""The tables and figures, of the paper's recorded runs and of made-up ones."""

import csv
import io
import subprocess
import sys
from dataclasses import replace

import pytest

from chopchop.experiments.artifact import recorded_runs
from chopchop.experiments.figures import tries_histogram
from chopchop.experiments.records import Key, Record
from chopchop.experiments.report import tables
from chopchop.experiments.tables import Table


def rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text())))


def run(mode, task, seed=0, **fields):
    config = {"kind": "mine.py:Mine", "constraint": "none" if mode == "unconstrained" else mode}
    return Record(key=Key("mine", "ours", "$m_", mode, 0.5, seed, task), config=config, **fields)


def table(name, records):
    found = next(each for each in tables(records) if each.name == name)
    return [list(row[found.labels :]) for row in found.rows]


def test_the_recorded_runs_give_the_papers_totals(data, command, tmp_path):
    code, printed = command("report", "--artifact", data / "paper", "--out", tmp_path)
    assert code == 0
    assert "331 of 370" in printed
    totals = {
        (row["benchmark"], row["model"].split()[0]): [
            int(row[mode].split()[0]) for mode in ("unconstrained", "grammar", "semantic")
        ]
        for row in rows(tmp_path / "table1-totals.csv")
    }
    models = ("DeepSeek-Coder-6.7b", "CodeLlama-7b", "CodeLlama-13b")
    for benchmark, expected in {
        "equivalence": [[0, 0, 33], [0, 0, 43], [0, 0, 42]],
        "equivalence-delimited": [[0, 1, 46], [12, 18, 41], [13, 13, 38]],
        "typescript": [[0, 2, 232], [302, 278, 331], [268, 254, 305]],
    }.items():
        assert [totals[benchmark, model] for model in models] == expected
    assert [
        (row["tasks"], row["overall"], row["unfinished"])
        for row in rows(tmp_path / "table2.csv")
        if row["model"] == "all (recorded)"
    ] == [("equivalence", "131", "57 of 300"), ("typescript", "287", "261 of 1110")]
    assert (tmp_path / "figure6.png").read_bytes().startswith(b"\x89PNG")
    assert r"\begin{tabular}" in (tmp_path / "table1.tex").read_text()
    assert "| 331 of 370 |" in (tmp_path / "table1.md").read_text()


def test_figure_6_counts_every_recorded_token_once(data):
    runs = recorded_runs(data / "paper")
    assert sum(tries_histogram(runs)) == sum(each.tokens for each in runs)


def test_buckets_hold_five_counts_each():
    buckets = tries_histogram([run("semantic", "a", tries={1: 1, 5: 2, 6: 4, 60: 8, 900: 16})])
    assert buckets == [3, 4, *[0] * 9, 8, 16]


def test_outcomes_count_an_error_as_a_failure():
    records = [
        run("semantic", "a", success=True, passes=True, finished=True, stop_reason="end"),
        run("semantic", "b", success=True, passes=False, finished=True, stop_reason="budget"),
        run("semantic", "c", tokens=10, total_tries=15, check_seconds=0.02),
        run("semantic", "d", error="ValueError: no"),
    ]
    assert table("outcomes", records) == [
        ["4", "50.0", "[15.0, 85.0]", "25.0", "[4.6, 69.9]", "2", "1", "1", "1.50", "2.00"]
    ]


def test_only_runs_with_a_partner_are_compared_and_repeats_are_one_task():
    records = [
        *(run("unconstrained", task, seed) for task in "ab" for seed in (0, 1)),
        run("semantic", "a", 0, success=True),
        run("semantic", "a", 1),
        run("semantic", "b", 0),
        run("semantic", "lonely", success=True),
    ]
    [[tasks, difference, _, by_task, *tests]] = table("paired", records)
    assert (tasks, difference, by_task, tests) == ("2", "+25.0", "1 won, 0 lost", ["", "", ""])


def test_names_stay_text_in_every_format():
    named = Table("t", "100%", ["name", "x"], [["=a|b_<i>[c](d)\\", "-1.5"]], 1)
    assert r"| =a\|b\_\<i\>[c\](d)\\ | -1.5 |" in named.markdown()
    assert named.csv() == "name,x\n'=a|b_<i>[c](d)\\,-1.5\n"
    assert r"\caption{100\%}" in named.latex()
    assert r"=a\textbar{}b\_\textless{}i\textgreater{}{[}c](d)\textbackslash{} &" in named.latex()


def test_a_page_is_refreshed_in_its_marked_places_alone(command, tmp_path):
    records, page = tmp_path / "records.jsonl", tmp_path / "page.md"
    records.write_bytes(run("semantic", "a", success=True, tries={1: 3}).line())
    other = "<!-- replay -->\nkept\n<!-- /replay -->\n"
    page.write_text(
        f"Intro\n<!-- table1 -->\nstale\n<!-- /table1 -->\n{other}"
        "<!-- figure6 -->\n<!-- /figure6 -->\n"
    )
    assert command("report", "--records", records, "--page", page)[0] == 0
    text = page.read_text()
    assert text.startswith("Intro\n<!-- table1 -->\nTable 1")
    assert "| 1 of 1 |" in text and other in text and "stale" not in text
    assert "![figure6](page/figure6.png)" in text
    assert (tmp_path / "page/figure6.png").is_file()


def test_a_folder_that_is_no_artifact_is_named(command, tmp_path):
    code, printed = command("report", "--artifact", tmp_path)
    assert code == 2
    assert f"{tmp_path} is not the paper's artifact" in printed


@pytest.fixture
def repository(tmp_path):
    """A git URL whose first commit says "pinned" and whose last does not, and that commit."""
    origin = tmp_path / "origin"
    note = origin / "experiments/egraph/paper_data/note"
    note.parent.mkdir(parents=True)

    def git(*arguments):
        line = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@invalid"]
        return subprocess.check_output([*line, *arguments], text=True).strip()

    git("init", "--quiet")
    for text in ("pinned", "later"):
        note.write_text(text)
        git("add", ".")
        git("commit", "--no-gpg-sign", "--message", text)
    return origin.as_uri(), git("rev-parse", "--short=7", "HEAD~")


def test_fetch_clones_the_pinned_commit_once(command, repository, tmp_path):
    url, commit = repository
    folder = tmp_path / "build/paper"
    assert command("fetch", folder, "--url", url, "--commit", commit)[0] == 0
    assert (folder / "experiments/egraph/paper_data/note").read_text() == "pinned"
    assert command("fetch", folder, "--url", url + "-gone")[0] == 0


def test_a_failed_fetch_leaves_nothing_and_spoils_nothing(command, repository, tmp_path):
    url, commit = repository
    code, printed = command("fetch", tmp_path / "build/paper", "--url", url)
    assert code == 2
    assert "681083a" in printed
    assert list((tmp_path / "build").iterdir()) == []
    code, printed = command("fetch", tmp_path, "--url", url, "--commit", commit)
    assert code == 2
    assert "holds something other" in printed


def test_registering_the_command_imports_nothing_heavy():
    script = "import sys, chopchop.experiments.command; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "scipy", "matplotlib", "ray", "egglog"} & set(modules)


def searched(mode, constraint, task, **fields):
    record = run(mode, task, **fields)
    settings = {"constraint": constraint, "retry": True, "options": {"strategy": "beam"}}
    return replace(record, config=record.config | settings)


def test_the_headline_compares_right_answers_with_both_baselines():
    right, wrong = {"success": True, "passes": True}, {"success": False, "passes": True}
    records = [
        *(run("unconstrained", task, **wrong) for task in ("a#1", "a#2", "b")),
        *(searched("beam-filtered", "none", task, **wrong) for task in ("a#1", "a#2")),
        searched("beam-filtered", "none", "b", **right),
        searched("beam", "semantic", "a#1", **wrong, stop_reason="budget", tokens=9, seconds=3),
        *(searched("beam", "semantic", task, **right) for task in ("a#2", "b")),
    ]
    free, beam, filtered = table("headline", records)
    assert free[:5] == ["0 of 3", "", "", "", ""]
    assert [beam[0], beam[1], beam[3], *beam[5:7]] == ["2 of 3", "+75.0", "+25.0", "1", "3"]
    assert [filtered[0], filtered[1], filtered[3]] == ["1 of 3", "+50.0", ""]


def test_a_free_run_that_was_cut_off_has_one_try_a_token():
    [row] = table("outcomes", [run("unconstrained", "a", tokens=9, total_tries=10, tries={1: 9})])
    assert row[-2] == "1.00"


def test_columns_can_be_chosen_and_models_renamed(command, tmp_path):
    file = tmp_path / "records.jsonl"
    file.write_bytes(run("semantic", "a", success=True).line())
    options = ["--rename", "$m_=mine", "--columns", "table1=model,temperature"]
    assert "model     0.5\nmine   1 of 1\n" in command("report", "--records", file, *options)[1]
    command("report", "--records", file, "--only", "success", "table1", "--out", tmp_path / "out")
    assert {path.stem for path in (tmp_path / "out").iterdir()} == {"success", "table1"}
    for wrong, message in {
        "--rename=m=x": "no run has the model 'm'. They have: $m_",
        "--only=table9": "no table or figure 'table9'",
        "--columns=table9=model": "no table 'table9'",
        "--columns=table1=modle": "table1 has no column 'modle'",
    }.items():
        code, printed = command("report", "--records", file, wrong)
        assert code == 2 and message in printed
