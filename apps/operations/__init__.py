"""Durable writes to Azure: recorded first, sent once, confirmed by reading."""
