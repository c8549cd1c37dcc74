import pytest

from chopchop.pruners.python import valid_program


@pytest.fixture(scope="session")
def rules():
    """Without the compiler as a judge, so that a test sees what is refused while it is written."""
    return valid_program().without_judges()
