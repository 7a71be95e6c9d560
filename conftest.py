"""What the tests and the docstrings' examples share."""

import os

import pytest

# Before Numba loads: every kernel is tested with its indices checked.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")


@pytest.fixture(autouse=True)
def example_folder(request):
    """Run each docstring's example in an empty folder, so that it may write files."""
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
