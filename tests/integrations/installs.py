"""What `scripts/test-all` installs, and small constraints for testing the engines."""

import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from chopchop import Constraint, Grammar, done, generate, load_model, pruner
from tests.conftest import missing

SUMS = r"""
    ?start: sum
    ?sum: lit | sum "+" lit -> add
    lit: INT
    %import common.INT
    %ignore " "
"""
ODD_SUM = r" *[0-9]*[13579]( *\+ *[0-9]*[13579])* *"


def installed(variable):
    if not os.environ.get(variable):
        missing("run this test with `make test-all`")
    return Path(os.environ[variable])


def gguf():
    return str(installed("CHOPCHOP_GGUF") / "SmolLM2-135M-Instruct.gguf")


@contextmanager
def llama_server(key=""):
    """The URL of a real llama-server on loopback, once it has loaded its model."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [installed("CHOPCHOP_LLAMA_SERVER"), "-m", gguf(), "-c", "2048", "-t", "1"]
    command += ["--host", "127.0.0.1", "--port", str(port), *(["--api-key", key] if key else [])]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            url = f"http://127.0.0.1:{port}/v1"
            model = load_model(url, api_key=key, max_retries=60, max_wait=1)
            generate(model, "Hello.", max_tokens=1)
            yield url
        finally:
            process.kill()  # It can miss a SIGTERM.


def small_tokenizer(more=()):
    """A token for each byte. The first three ids are special, and `more` come next."""
    import tokenizers
    import transformers

    pieces = ["<end>", "<other>", "<pad>", *more, *tokenizers.pre_tokenizers.ByteLevel.alphabet()]
    pieces = pieces[: 3 + len(more)] + sorted(pieces[3 + len(more) :])
    backend = tokenizers.Tokenizer(tokenizers.models.BPE({p: i for i, p in enumerate(pieces)}, []))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        eos_token="<end>",
        pad_token="<pad>",
        additional_special_tokens=["<other>"],
        padding_side="left",
    )


def odd_sums():
    """Its texts are those of `ODD_SUM`."""
    grammar = Grammar(SUMS)

    @pruner
    def odds(node):
        match node:
            case grammar.ast.Lit(digits):
                return grammar.ast.Lit(digits.matching("[0-9]*[13579]"))
        return node.map(odds)

    return Constraint(grammar, odds)


def breaks_after_x():
    """Its pruner raises ZeroDivisionError once the text has gone past its first word."""
    grammar = Grammar('start: X Y Z\nX: "x"\nY: "y"\nZ: "z"')

    @pruner
    def broken(node):
        return 1 / 0 if done(node.children[0]) else node

    return Constraint(grammar, broken)
