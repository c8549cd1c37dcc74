import pytest

from benchmarks.typescript_fuzz import DECLARATIONS
from chopchop import ParseError
from chopchop.experiments.tsc import Tsc
from chopchop.pruners.typescript import well_typed
from chopchop.pruners.typescript.library import standard_library
from chopchop.pruners.typescript.program import checker
from chopchop.rules import Refused


@pytest.fixture(scope="session")
def typed():
    return well_typed()


@pytest.fixture(scope="session")
def with_api():
    return well_typed(DECLARATIONS)


@pytest.fixture(scope="session")
def passes():
    """Whether the rules accept a text, as a plain checker, which is cheaper than the constraint."""
    check = checker(standard_library())

    def passes(text):
        try:
            check(text)
        except (Refused, ParseError):
            return False
        return True

    return passes


@pytest.fixture(scope="session")
def tsc(node):
    with Tsc() as compiler:
        yield compiler
