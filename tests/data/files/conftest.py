import warnings

import pytest

import hcm


@pytest.fixture
def save(tmp_path):
    def save(content, name="my data.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def read(save):
    return lambda content, name="my data.csv", **options: hcm.read(save(content, name), **options)


@pytest.fixture
def no_stray_warnings():
    """A warning fails the test, unless `pytest.warns` expects it."""
    with warnings.catch_warnings(action="error", category=UserWarning):
        yield
