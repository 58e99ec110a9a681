"""How quick fleetweb is at estate scale. See docs/performance.md."""
