from bench.datasets.demo.dataset import Demo

__all__ = ["Demo"]
