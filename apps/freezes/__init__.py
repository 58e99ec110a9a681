"""Periods in which nothing may be upgraded."""
