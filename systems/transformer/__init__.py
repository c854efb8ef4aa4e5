"""What AlSeCond and its baselines share, so that they differ only in their architectures."""
