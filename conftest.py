"""What the tests and the docstrings' examples share."""

import os
import shutil

import pytest

# Before Numba loads: every kernel is tested with its indices checked.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    """Keep prepared libraries out of the user's cache folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VITRAIL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("VITRAIL_CACHE_GB", raising=False)
        yield


@pytest.fixture(autouse=True)
def example_folder(request):
    """Run each docstring's example in an empty folder, so that it may write files."""
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (chromium or os.environ.get("CI")):
        pytest.skip("chromium is not on PATH")
    assert chromium, "CI must install chromium"
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
