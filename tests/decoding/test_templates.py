"""Thoughts, message forms and instructions, with small templates in the manner of real families."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
import transformers

from chopchop import ChopChopError, Constraint, generate
from chopchop.decoding.backends.hugging_face import TransformersModel
from tests.decoding.hosted.fake_server import says, serving
from tests.integrations.installs import small_tokenizer


def template(turn="{{ m.content }}", opening=""):
    return (
        "{% for m in messages %}[{{ m.role }}]" + turn + "[/]{% endfor %}"
        "{% if add_generation_prompt %}[assistant]" + opening + "{% endif %}"
    )


def thinking(field, with_thought, without=""):
    before = "{% if m." + field + " %}" + with_thought.replace("…", "{{ m." + field + " }}")
    return before + "{% elif m.role == 'assistant' %}" + without + "{% endif %}{{ m.content }}"


def switch(on, off):
    return "{{ " + f"{off!r} if enable_thinking is false else {on!r}" + " }}"


EMPTY = "<think>\n\n</think>\n\n"
QWEN = thinking("reasoning_content", "<think>\n…\n</think>\n\n", EMPTY)
FINAL = "<|channel|>final<|message|>"
ANALYSIS = "<|channel|>analysis<|message|>"

# The template; what precedes the answer by default; and what does after the thought "Hm".
FAMILIES = {
    "Qwen3": (template(QWEN, switch("", EMPTY)), EMPTY, "<think>\nHm\n</think>\n\n"),
    "Qwen3.5": (template(QWEN, switch("<think>\n", EMPTY)), EMPTY, "<think>\nHm\n</think>\n\n"),
    "DeepSeek-R1, MiniMax-M2": (template(opening="<think>\n"), EMPTY, "<think>\nHm\n</think>\n\n"),
    "GLM-4.7": (
        template(
            thinking("reasoning_content", "<think>…</think>", "</think>"),
            switch("<think>", "</think>"),
        ),
        "</think>",
        "<think>Hm</think>",
    ),
    "Nemotron 3": (
        template(opening=switch("<think>\n", "<think></think>")),
        "<think></think>",
        "<think>\nHm\n</think>\n\n",
    ),
    "gpt-oss": (
        template(thinking("thinking", f"{ANALYSIS}…<|end|>[assistant]{FINAL}", FINAL)),
        FINAL,
        f"{ANALYSIS}Hm<|end|>[assistant]{FINAL}",
    ),
}


class Reader(TransformersModel):
    """Wants to write `script`, and keeps the last text that it has read."""

    def __init__(self, chat_template, script=""):
        tokenizer = small_tokenizer()
        tokenizer.add_tokens(["<think>", "</think>"])
        tokenizer.add_tokens(["<|channel|>", "<|message|>", "<|end|>"], special_tokens=True)
        # Jinja drops a line break after a block, so those of the text are written as expressions.
        tokenizer.chat_template = chat_template and chat_template.replace("\n", "{{ '\\n' }}")
        network = SimpleNamespace(
            config=transformers.LlamaConfig(), forward=print, get_output_embeddings=list
        )
        super().__init__(network, tokenizer)
        self.script, self.read = tokenizer.encode(script), ""

    def predictor(self):
        def predict(sequences):
            self.read = self.tokenizer.decode(sequences[0])
            logits = np.zeros((1, len(self.tokenizer)))
            logits[0, self.script.pop(0) if self.script else 0] = 50
            return logits

        return predict


def read(chat_template, prompt, constraint=None, **options):
    model = Reader(chat_template)
    generate(model, prompt, constraint, **options)
    return model.read


@pytest.mark.parametrize("family", FAMILIES)
def test_the_answer_comes_after_the_thought(family):
    chat_template, lead, _ = FAMILIES[family]
    assert read(chat_template, "Hi") == "[user]Hi[/][assistant]" + lead
    assert read(chat_template, "Hi", fence=True).endswith(lead + "```\n")
    text = read(chat_template, "Hi", template_options={"enable_thinking": True})
    assert text.endswith(("</think>", "</think>\n\n", FINAL))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("ended_by", ["tag", "budget", "think_until"])
def test_a_thought_is_written_where_the_template_has_it(family, ended_by):
    chat_template, _, lead = FAMILIES[family]
    tag = "<|end|>" if family == "gpt-oss" else "</think>"
    options = {"think_tokens": 2 if ended_by == "budget" else 9}
    options |= {"think_until": tag} if ended_by == "think_until" else {}
    model = Reader(chat_template, "Hm42" if ended_by == "budget" else f"Hm{tag}42")
    result = generate(model, "Hi", Constraint.from_regex("[0-9]+"), **options)
    assert (result.thought, result.text) == ("Hm", "42")
    assert model.read == f"[user]Hi[/][assistant]{lead}42"


def test_a_fence_that_ends_the_thought_is_opened_outside_it():
    model = Reader(FAMILIES["Qwen3.5"][0], "Hm\n```42")
    assert generate(model, "Hi", think_tokens=9, fence=True).text == "42"
    assert model.read.endswith("<think>\nHm\n</think>\n\n```\n42")


def test_template_options_reach_the_template():
    text = read("{{ effort }}" + template(), "Hi", template_options={"effort": "low"})
    assert text == "low[user]Hi[/][assistant]"
    with serving(says("Hello")) as server:
        generate(server.url, "Hi", template_options={"effort": "low"})
    assert server.requests[-1]["chat_template_kwargs"] == {"effort": "low"}


CALL = {"id": "1", "type": "function", "function": {"name": "sky", "arguments": '{"at": "Oslo"}'}}
CHAT = [
    {"role": "developer", "content": "Be brief."},
    {
        "role": "user",
        "content": [{"type": "text", "text": "Wet"}, {"type": "text", "text": "now?"}],
    },
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": "rain"},
]
CALLS = "{{ m.content }}{% for c in m.tool_calls %}{{ c.function.name + ' ' + … }}{% endfor %}"
NATIVE = "[system]Be brief.[/][user]Wet\nnow?[/][assistant]sky …[/][tool]rain[/][assistant]"
FLAT = (
    '[assistant]{"name": "sky", "arguments": {"at": "Oslo"}}[/]'
    "[user]The result of the tool:\nrain[/][assistant]"
)
NO_SYSTEM = "{% if m.role == 'system' %}{{ … }}{% else %}{{ m.content }}{% endif %}"


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        (CALLS.replace("…", "c.function.arguments.at"), NATIVE.replace("…", "Oslo")),
        (CALLS.replace("…", "c.function.arguments"), NATIVE.replace("…", '{"at": "Oslo"}')),
        ("{{ m.content }}", "[system]Be brief.[/][user]Wet\nnow?[/]" + FLAT),
        (NO_SYSTEM.replace("…", "raise_exception('')"), "[user]Be brief.\n\nWet\nnow?[/]" + FLAT),
        (NO_SYSTEM.replace("…", "''"), "[user]Be brief.\n\nWet\nnow?[/]" + FLAT),
    ],
    ids=["objects", "strings", "no tools", "refuses system", "drops system"],
)
def test_every_template_is_shown_the_whole_chat(turn, expected):
    chat = copy.deepcopy(CHAT)
    assert read(template(turn), chat) == expected
    assert chat == CHAT


def test_a_model_without_a_template_is_shown_the_whole_chat():
    assert all(word in read(None, CHAT) for word in ("brief", "Wet\nnow?", "sky", "Oslo", "rain"))


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        ({"content": [{"type": "image_url", "image_url": {"url": "a.png"}}]}, "'image_url'"),
        ({"content": [{"type": "text"}]}, 'needs a string in "text"'),
        ({"content": b"Hi"}, "a string or a list of parts"),
        ({"tool_calls": [{"id": "1"}]}, "name of its function"),
        ({"tool_calls": [{"function": {"name": "sky", "arguments": "{"}}]}, "sky are not JSON"),
    ],
)
def test_what_cannot_be_shown_is_an_error(message, complaint):
    with pytest.raises(ChopChopError, match=complaint):
        read(template(), [{"role": "user", **message}])


def test_a_template_that_refuses_every_form_says_why():
    with pytest.raises(ChopChopError, match="template refuses this chat: Never"):
        read("{{ raise_exception('Never') }}", "Hi")


AGE = Constraint.from_json_schema({"const": 7, "description": "the age in years"})


def test_the_model_is_shown_the_schema_unless_that_is_turned_off():
    assert f"[user]Hi\n\n{AGE.instructions}[/]" in read(template(), "Hi", AGE)
    assert f"now?\n{AGE.instructions}[/]" in read(template(), CHAT, AGE)
    assert "the age in years" in read(None, [{"role": "system", "content": "Hi"}], AGE)
    assert "age" not in read(template(), "Hi", AGE, instruct=False)
    assert "age" not in read(template(), "Hi", AGE, chat=False)


@pytest.mark.parametrize("instruct", [True, False])
def test_a_hosted_model_is_shown_the_schema_too(instruct):
    with serving(says("7")) as server:
        assert generate(server.url, "Hi", AGE, instruct=instruct).text == "7"
    assert ("the age in years" in str(server.requests[-1])) == instruct
