import time

import httpx
import pytest


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    return waits


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch):
    """Loading them takes longer than the rest of a test, and no server here uses TLS."""
    client = httpx.Client
    monkeypatch.setattr(httpx, "Client", lambda **options: client(verify=False, **options))
