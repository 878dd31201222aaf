"""What Python programs and notebooks call. It runs the same code as the commands."""
