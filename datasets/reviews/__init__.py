"""What every corpus of rated reviews shares: filters, labels, the labeller and the pool."""
