"""Checks for the parts that you write."""

from outrider.testing.bonus import check_bonus

__all__ = ["check_bonus"]
