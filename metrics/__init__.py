"""The built-in metrics. Each is registered by a `plugin` line in bench.toml."""
