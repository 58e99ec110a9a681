"""The REST API. Each view translates HTTP to one service or selector call."""
