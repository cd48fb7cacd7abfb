import pytest


@pytest.fixture(autouse=True, scope="session")
def _own_cache_of_features(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FASTCERT_CACHE", str(tmp_path_factory.mktemp("features")))
        yield
