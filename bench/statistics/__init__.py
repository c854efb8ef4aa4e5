"""Intervals and paired tests. They need only records, and are seeded, so a table never changes by itself."""
