import json

import pytest


@pytest.fixture(scope="session")
def programs(data):
    """The finished outputs of the paper's runs, with their labels."""
    lines = (data / "equivalence/programs.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]
