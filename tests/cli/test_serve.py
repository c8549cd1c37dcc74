import sqlite3
from contextlib import closing

import httpx
import pytest

from chopchop.serving import server
from tests.serving.parrot import Parrot


def test_a_database_is_named_at_the_start_and_the_key_is_needed(chopchop, monkeypatch):
    with closing(sqlite3.connect("my shop.db")) as connection:
        connection.executescript("CREATE TABLE t(a); CREATE TABLE secrets(b)")
    answers = []

    def use(self):
        def ask(key, **arguments):
            body = {"messages": [{"role": "user", "content": "«SELECT a FROM t\n```»"}]}
            body |= {"chopchop": "shop", "chopchop_arguments": arguments, "max_tokens": 30}
            headers = {"authorization": f"Bearer {key}"}
            url = f"{self.url}/chat/completions"
            answers.append(httpx.post(url, json=body, headers=headers, timeout=60, trust_env=False))

        ask("wrong")
        ask("sesame", tables=["secrets"])
        ask("sesame")
        ask("sesame", require_limit=True)
        raise KeyboardInterrupt

    monkeypatch.setenv("CHOPCHOP_API_KEY", "sesame")
    monkeypatch.setattr(server, "load_model", lambda name: Parrot())
    monkeypatch.setattr(server.Server, "wait", use)
    words = "shop=sql --database 'my shop.db' --tables t"
    result = chopchop("serve", "--port", "0", "--workers", "1", "--constraint", words)
    assert result.code == 0 and "at http://127.0.0.1:" in result.err and "sesame" not in result.err
    assert [answer.status_code for answer in answers] == [401, 400, 200, 200]
    plain, limited = (answer.json()["choices"][0]["message"]["content"] for answer in answers[2:])
    assert plain.strip() == "SELECT a FROM t" and "LIMIT" in limited.upper()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--constraint", "sql"], "NAME=WORDS"),
        (["--constraint", "shop=sql"], "--constraint shop: sql needs --database"),
        (["--constraint", "shop=sql --database absent.db"], "absent.db"),
        (["--constraint", "a=--regex a --other"], "unrecognized arguments: --other"),
        (["--queue", "-1"], "queue must be"),
        (["--api-key", ""], "an API key is"),
    ],
)
def test_a_mistake_is_reported_before_the_model_loads(chopchop, words, complaint):
    result = chopchop("serve", "--port", "0", "--model", "./absent", *words)
    assert result.code == 2 and complaint in result.err
