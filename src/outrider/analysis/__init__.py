"""Metrics, intervals, figures and the report, from results alone."""
