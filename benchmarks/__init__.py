"""Measurements that the docs cite. Run each with `python -m benchmarks.NAME`."""
