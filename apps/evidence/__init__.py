"""What readiness reads only on demand: quota, VM sizes, subnets, Upgrade Insights, images."""
