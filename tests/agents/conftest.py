import pytest

from tests.agents.provider import KEY, Provider


@pytest.fixture
def provider(monkeypatch):
    """Both SDKs are pointed at it, so that no test can reach anything else."""
    with Provider() as server:
        for name in ("openai", "anthropic"):
            monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
            monkeypatch.setenv(f"{name.upper()}_BASE_URL", server.url(name))
        monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
        yield server
        server.shutdown()
