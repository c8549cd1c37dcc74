import pytest

from benchmarks.typescript_fuzz import DECLARATIONS
from chopchop.experiments.tsc import Tsc
from chopchop.pruners.typescript import well_typed


@pytest.fixture(scope="session")
def typed():
    return well_typed()


@pytest.fixture(scope="session")
def with_api():
    return well_typed(DECLARATIONS)


@pytest.fixture(scope="session")
def tsc(node):
    with Tsc() as compiler:
        yield compiler
