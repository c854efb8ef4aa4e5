"""The built-in systems. Each is registered by a `plugin` line in bench.toml."""
