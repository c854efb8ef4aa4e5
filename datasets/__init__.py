"""The built-in datasets. Each is registered by a `plugin` line in bench.toml."""
