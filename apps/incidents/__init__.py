"""Holding upgrades still: for a freeze, and for an incident."""
