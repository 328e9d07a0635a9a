"""Pinball, of Konidaris and Barto (2009)."""
