class OutboundError(Exception):
    """A call did not succeed. The message holds no URL and no secret, so anyone may see it."""
