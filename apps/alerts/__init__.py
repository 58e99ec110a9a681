"""Working out from the database what people should be told."""
