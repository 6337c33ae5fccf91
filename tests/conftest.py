"""Ends every run with one line that a script can read: "N passed, N failed[, N skipped]"."""


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or not reporter.stats:
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, ())) for outcome in outcomes)

    skipped = count("skipped", "xfailed")
    line = f"{count('passed', 'xpassed')} passed, {count('failed', 'error')} failed"
    reporter.write_line(f"{line}, {skipped} skipped" if skipped else line)
