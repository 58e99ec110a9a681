"""Approval policies, the clusters that they protect, health checks, ballots and votes."""
