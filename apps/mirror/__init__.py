"""Our copy of Azure's resources: how one is stored, and how old it is."""
