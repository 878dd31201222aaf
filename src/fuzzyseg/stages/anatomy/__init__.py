"""What ``measure`` looks for beside a cyst."""
