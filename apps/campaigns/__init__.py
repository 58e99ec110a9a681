"""Chains of runs that bring many fleets to one version by a date."""
