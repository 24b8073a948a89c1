import gc
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from usagecheck.cli.main import main

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # as in the program


@pytest.fixture(scope="session")
def shared():
    """Other people's logs and test cases, which are not part of the project."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the real logs and PRISM test cases in ../shared")
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command line in an empty working folder and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs Chromium on the PATH")
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)
