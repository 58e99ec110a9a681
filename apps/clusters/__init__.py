"""Clusters, their pools and maintenance windows, and the versions that each region offers."""
