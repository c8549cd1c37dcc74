import httpx
import pytest

from chopchop.serving import Server, ServerLimits
from tests.serving import parrot

LIMITS = ServerLimits(
    workers=2,
    queue=2,
    request_bytes=50_000,
    build_seconds=1.5,
    token_seconds=3,
    worker_megabytes=150,
)


@pytest.fixture(scope="session")
def served():
    """One server for all tests, on a free port of the loopback address."""
    model = parrot.Parrot()
    names = ("endless", "broken", "greedy", "even", "undecided", "careless")
    constraints = {name: getattr(parrot, name) for name in names}
    with Server(model, name="parrot", port=0, constraints=constraints, limits=LIMITS) as server:
        server.model = model
        yield server


@pytest.fixture
def server(served):
    served.model.seconds, served.model.is_mute = 0, False
    served.model.passes.clear()
    return served


@pytest.fixture(scope="session")
def http(served):
    with httpx.Client(base_url=served.url, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture
def ask(server, http):
    def post(text="«Hello»", **fields):
        body = {"model": "parrot", "messages": [{"role": "user", "content": text}], **fields}
        return http.post("chat/completions", json=body)

    return post
