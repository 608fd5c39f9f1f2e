import pytest

from harness.packaging import make_without_compiling


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where `make install` has put everything."""
    folder = tmp_path_factory.mktemp("prefix")
    make_without_compiling("install", f"PREFIX={folder}")
    return folder
