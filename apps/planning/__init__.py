"""Pure rules: values in, values out. No Django, I/O or clock."""
