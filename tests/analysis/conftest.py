import pytest


@pytest.fixture
def no_pdf(monkeypatch):
    """A figure is still drawn for the page, in a third of the time."""
    monkeypatch.setattr("outrider.analysis.report.as_pdf", lambda _: b"")
