"""Keeping an installation healthy: heartbeats, metrics, checks, pruning and backups."""
