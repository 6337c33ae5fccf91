"""Fixtures, and a last line that a script can read: "N passed, N failed[, N skipped]"."""

import pytest

from browser import Browser
from replay import Replay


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
