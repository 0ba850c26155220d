"""What environment code imports."""
