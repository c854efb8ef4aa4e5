"""What ASRG and its four baselines share, so that they differ only in their architectures."""
