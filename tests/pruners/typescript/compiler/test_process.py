"""The life of the compiler's process. Most tests use a stand-in for TypeScript, which is quick."""

import gc
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from chopchop import ChopChopError
from chopchop.pruners.typescript.compiler import process
from chopchop.pruners.typescript.compiler.process import CompilerProcess

# The real server.js runs beside these two. `names` gives out ids in the order of the questions.
PROJECT = """
exports.UserError = class extends Error {};
exports.Project = class {
  switchesThatAreOn() { return []; }
  errors(text) {
    if (text === "spin") for (require("node:fs").writeFileSync(__dirname + "/busy", ""); ; );
    if (text === "crash") { console.error("FATAL ERROR: out of memory"); process.exit(1); }
    return [{ text, pid: process.pid }];
  }
};"""
CATALOGUE = """
exports.Catalogue = class {
  ids = [];
  names(name) { return this.ids.push(name) + require("./first.json"); }
};"""


@pytest.fixture
def stand_in(node, tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    files = {"project.js": PROJECT, "catalogue.js": CATALOGUE, "lib/typescript.js": ""}
    files |= {"server.js": process._SERVER.read_text(), "first.json": "0", "specifiers.js": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(process, "_SERVER", tmp_path / "server.js")
    return tmp_path


def pid_of(compiler):
    return compiler.errors("")[0]["pid"]


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def test_each_thread_gets_the_reply_to_its_own_question(stand_in):
    compiler = CompilerProcess(stand_in, {}, 60)
    texts = [f"{n} é\n😀" * (1 + 20_000 * (n % 20 == 0)) for n in range(60)]
    with ThreadPoolExecutor(6) as pool:
        assert [reply[0]["text"] for reply in pool.map(compiler.errors, texts)] == texts


@pytest.mark.parametrize(
    ("text", "message"), [("spin", "no answer in 0.2 seconds"), ("crash", "ended.*out of memory")]
)
def test_after_a_failure_a_new_process_goes_on_with_the_same_ids(stand_in, text, message):
    compiler = CompilerProcess(stand_in, {}, 60)
    assert compiler.describe("names", "a") == 1
    compiler._seconds = 0.2 if text == "spin" else 60
    with pytest.raises(ChopChopError, match=message):
        compiler.errors(text)
    compiler._seconds = 60
    assert compiler.describe("names", "b") == 2


def test_a_new_process_that_sees_other_declarations_is_an_error(stand_in):
    compiler = CompilerProcess(stand_in, {}, 60)
    compiler.describe("names", "a")
    compiler.close()
    (stand_in / "first.json").write_text("5")
    with pytest.raises(ChopChopError, match="have changed"):
        compiler.describe("names", "b")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_gets_its_own_process_and_leaves_that_of_its_parent(stand_in):
    compiler = CompilerProcess(stand_in, {}, 60)
    compiler.describe("names", "a")
    before = pid_of(compiler)
    if (child := os.fork()) == 0:
        is_right = False
        try:
            is_right = compiler.describe("names", "b") == 2 and pid_of(compiler) != before
            compiler.close()
        finally:
            os._exit(not is_right)
    assert os.waitpid(child, 0)[1] == 0
    assert (pid_of(compiler), compiler.describe("names", "c")) == (before, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_process_ends_with_its_object(stand_in):
    compiler = CompilerProcess(stand_in, {}, 60)
    assert is_running(pid := pid_of(compiler))
    del compiler
    gc.collect()
    assert soon(lambda: not is_running(pid))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_busy_process_ends_when_its_parent_is_killed(stand_in):
    script = f"""
from chopchop.pruners.typescript.compiler import process
process._SERVER = {str(stand_in / "server.js")!r}
compiler = process.CompilerProcess({str(stand_in)!r}, {{}}, 60)
print(compiler.errors("")[0]["pid"], flush=True)
compiler.errors("spin")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        was_busy = soon((stand_in / "busy").exists)
        parent.kill()
    if not (has_ended := soon(lambda: not is_running(pid))):
        os.kill(pid, signal.SIGKILL)
    assert was_busy and has_ended
