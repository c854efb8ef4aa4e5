"""The one training loop and its parts. Only `config` can be imported without torch."""
