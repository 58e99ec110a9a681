"""What every page is built from: live updates, dialogs, tables, forms and statuses."""
