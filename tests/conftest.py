"""Fixtures, and a last line that a script can read: "N passed, N failed[, N skipped]"."""

import pytest

from browser import Browser
from harness import CROFT, environment
from replay import Replay
from slurm import Sandbox, Slurm, Unavailable


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or not reporter.stats:
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, ())) for outcome in outcomes)

    skipped = count("skipped", "xfailed")
    line = f"{count('passed', 'xpassed')} passed, {count('failed', 'error')} failed"
    reporter.write_line(f"{line}, {skipped} skipped" if skipped else line)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def replay(tmp_path):
    return lambda *arguments, **options: Replay(tmp_path, *arguments, **options)


def opened(kind, directory):
    sandbox = kind(directory, environment(CROFT_PROGRAM=CROFT))
    try:
        sandbox.open()
        yield sandbox
    except Unavailable as reason:
        pytest.skip(str(reason))
    finally:
        sandbox.close()


@pytest.fixture
def sandbox(tmp_path):
    yield from opened(Sandbox, tmp_path)


@pytest.fixture
def slurm(tmp_path):
    yield from opened(Slurm, tmp_path)
