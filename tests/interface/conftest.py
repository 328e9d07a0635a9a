import pytest


@pytest.fixture
def no_report(monkeypatch):
    """Drawing it takes longer than a short study does."""
    monkeypatch.setattr("outrider.analysis.report.write_report", lambda *_: None)
