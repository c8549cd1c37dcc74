import pytest

from benchmarks.sql_fuzz import Subject
from chopchop.pruners.sql import valid_query
from tests.pruners.sql.shop import SHOP


@pytest.fixture(scope="session")
def shop():
    return valid_query(SHOP)


@pytest.fixture(scope="session")
def rules():
    """The shop's pruners without the last check by SQLite, which would hide their faults."""
    return Subject(SHOP)
