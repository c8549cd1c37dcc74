"""Fixtures for what the tests need from outside: the data folder, Node and a tokenizer."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


def missing(reason):
    """Skip the test, or fail it where everything is meant to be there."""
    if os.environ.get("CHOPCHOP_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("CHOPCHOP_DATA")
    if not folder or not Path(folder).is_dir():
        missing("CHOPCHOP_DATA does not name the folder of data sets (see docs/development.md)")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def node():
    if not shutil.which("node") or not (ROOT / "node_modules/typescript").is_dir():
        missing("needs Node, and TypeScript from `npm ci`")


@pytest.fixture(scope="session")
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
