"""Fleets and their members."""
