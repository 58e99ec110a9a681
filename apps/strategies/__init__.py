"""Update strategies and auto-upgrade profiles."""
