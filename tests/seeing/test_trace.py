import html
import json
import os
import re
import shutil
import subprocess

import pytest

from chopchop import Generation
from chopchop.decoding.results import Backtrack, Done, Refusal, Step, Thought
from chopchop.seeing import Trace
from examples.odds import only_odds
from tests.conftest import missing

MARKUP = '</pre><img src=x onerror="document.title=1"><script>document.title=1</script>&amp;'

# The page forbids scripts, so one around it takes the measures.
PROBE = """<iframe id=page width=900 height=600></iframe><pre id=found></pre><script>
page.onload = () => {
  const all = (query) => [...page.contentDocument.querySelectorAll(query)];
  const colour = (element) => page.contentWindow.getComputedStyle(element).backgroundColor;
  found.textContent = JSON.stringify({
    title: page.contentDocument.title,
    active: all("script, img, link, iframe").length,
    blocks: all("pre").map((block) => block.textContent),
    colours: all("pre.text a").map(colour),
    targets: all("pre.text a").map((a) => all(a.getAttribute("href"))[0].cells[0].textContent),
    rows: all("tr").map((row) => [row.className, row.innerText]),
    wide: page.contentDocument.body.scrollWidth > 900,
  });
};
page.srcdoc = PAGE;
</script>"""


@pytest.fixture
def in_browser(tmp_path):
    browser = (
        shutil.which("chromium") or shutil.which("chromium-browser") or missing("needs Chromium")
    )

    def look(page):
        probe = tmp_path / "probe.html"
        probe.write_text(PROBE.replace("PAGE", json.dumps(page).replace("<", "\\u003c")))
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
        flags += " disable-component-update disable-sync dump-dom"
        flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command = [browser, *(f"--{flag}" for flag in flags.split())]
        command += [f"--user-data-dir={tmp_path / 'profile'}", probe.as_uri()]
        dom = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=120
        ).stdout
        return json.loads(html.unescape(re.search('<pre id="found">(.*?)</pre>', dom, re.S)[1]))

    return look


def test_the_page_in_a_browser(in_browser):
    trace = Trace(only_odds, prompt=MARKUP, prefix="1 +")
    events = [
        Thought(0, MARKUP),
        Step(0, 0, 5, " 2", probability=0.5, allowed_mass=0.75),
        Step(0, 1, 6, "4"),
        Backtrack(0, 1, "1 + 2", "dead_end"),
        Step(0, 1, 7, "3", 3, (Refusal(8, " +", "constraint"), Refusal(9, MARKUP, "constraint"))),
        Step(0, 2, 0, "", 2, (Refusal(8, " +", "budget"),), forced=True, is_end=True),
        Done(0, Generation(text="1 + 23", stop_reason="budget")),
        Step(1, 0, 9, MARKUP * 9 + "\u202e"),
    ]
    for event in events:
        trace(event)
    page = in_browser(trace.html())
    assert (page["title"], page["active"], page["wide"]) == ("ChopChop trace", 0, False)
    assert page["blocks"] == [MARKUP, MARKUP, "1 + 23", "1 +" + MARKUP * 9 + "\\u202e"]
    assert len(set(page["colours"][:3])) == 3
    assert page["targets"] == ["0", "1", "2", "0"]
    _, first, abandoned, back, retried, end, *_ = page["rows"]
    assert "50.0%" in first[1] and "75.0%" in first[1]
    assert abandoned[0] == "gone" and back == ["backtrack", "Back to #1: a dead end"]
    assert "␣+ every number must be odd" in retried[1] and "<script>" in retried[1]
    assert "forced" in end[1] and "within max_tokens" in end[1]


def test_a_trace_shows_itself_in_a_notebook():
    trace = Trace(only_odds, prompt=MARKUP)
    trace(Step(0, 0, 5, "2", probability=0.01))
    trace(Step(0, 1, 6, MARKUP, 2, (Refusal(8, " +", "constraint"),)))
    shown = trace._repr_html_()
    tags = set(re.findall(r"<([a-z]+)", shown))
    assert {"table", "style"} <= tags and not tags & {"script", "img", "html", "meta"}
    assert html.escape(MARKUP) in shown and "every number must be odd" in shown
    selectors = re.findall(r"(?m)^(.*?) \{", re.search("<style>(.*)</style>", shown, re.S)[1])
    assert all(s.startswith(".chopchop-trace") for each in selectors for s in each.split(", "))
    anchors = [set(re.findall('id="(.*?)"', page)) for page in (shown, trace._repr_html_())]
    assert anchors[0] and anchors[0].isdisjoint(anchors[1])
    # The model gave the first token 1%, so sampling drew it although others were likelier.
    assert "first choice" not in shown + trace.html()
