"""Update runs, their gates and their timeline."""
