"""What to read from Azure, and when. The owning apps know how."""
