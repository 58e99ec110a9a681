"""The files in which people keep strategies and fleets."""
