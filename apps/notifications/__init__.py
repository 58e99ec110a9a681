"""Durable messages to people."""
