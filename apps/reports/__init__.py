"""Evidence: changes that were made outside fleetweb, and reports on runs and campaigns."""
