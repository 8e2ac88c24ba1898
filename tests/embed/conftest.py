import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    pytest.importorskip("sentence_transformers")
    monkeypatch.setenv("STEADFIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"


@pytest.fixture
def encoded(monkeypatch):
    """Collects every value that reaches a network."""
    from steadfit.embed import networks

    seen, run = [], networks._run
    monkeypatch.setattr(networks, "_run", lambda encode, values: seen.extend(values) or run(encode, values))
    networks.network.cache_clear()
    yield seen
    networks.network.cache_clear()
