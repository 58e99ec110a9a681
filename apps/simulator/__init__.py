"""A small Azure Resource Manager over HTTP, for the demo, tests and rehearsals."""
