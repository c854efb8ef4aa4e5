import pytest


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    from small_transformers import write_backbones

    return write_backbones(tmp_path_factory.mktemp("backbones"))
