"""The one device and precision policy. Importing it does not import torch."""

import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Literal

from pydantic import NonNegativeInt

from bench.config import Config
from bench.errors import UserError

Precision = Literal["fp32", "bf16"]


class Compute(Config):
    threads: NonNegativeInt
    """How many a run uses on a CPU; 0 means all that it is given. Their number changes the rounding."""
    cpu_bf16: bool
    """Whether a CPU trains in bf16 if it can. Tiny models lose: each new shape compiles a kernel."""

    @contextmanager
    def applied(self) -> Iterator[None]:
        import torch

        before = torch.get_num_threads()
        torch.set_num_threads(self.threads or before)
        try:
            yield
        finally:
            torch.set_num_threads(before)


@dataclass(frozen=True)
class Hardware:
    device: str = "cpu"
    precision: Precision = "fp32"
    name: str = ""

    @classmethod
    def probe(
        cls, device: str = "auto", precision: Precision | None = None, cpu_bf16: bool = True
    ) -> "Hardware":
        """Use a GPU if there is one, and bf16 only where the chip has instructions for it."""
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
            raise UserError(f"--device takes auto, cpu, cuda or cuda:N, not {device!r}.")
        import torch

        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        if device == "cpu":
            has_bf16 = cpu_bf16 and torch.cpu._is_avx512_bf16_supported()
            name = f"{platform.machine()} CPU, {torch.get_num_threads()} threads"
        elif (torch.device(device).index or 0) < torch.cuda.device_count():
            has_bf16 = torch.cuda.get_device_capability(device) >= (8, 0)
            name = torch.cuda.get_device_name(device)
        else:
            raise UserError(
                f"--device {device}: torch {torch.__version__} sees {torch.cuda.device_count()} "
                "CUDA devices. Leave --device out to use what there is."
            )
        return cls(device, precision or ("bf16" if has_bf16 else "fp32"), name)

    @property
    def recipe(self) -> list[str]:
        """The part of a cache key: kinds of device draw different random numbers."""
        return [self.device.partition(":")[0], self.precision]

    @contextmanager
    def autocast(self) -> Iterator[None]:
        import torch
        from torch.nn.attention import SDPBackend, sdpa_kernel

        # Not cuDNN's attention, which compiles a plan for every new shape: here nearly every batch has one.
        kernels = sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
        with (
            kernels,
            torch.autocast(torch.device(self.device).type, torch.bfloat16, self.precision == "bf16"),
        ):
            yield

    @contextmanager
    def exact(self) -> Iterator[None]:
        """Inference in true fp32, so that rounding does not tie an output to the rest of its batch."""
        import torch

        from bench.products import QuickProducts

        products = QuickProducts() if self.device == "cpu" and QuickProducts.help_here() else nullcontext()
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=False), products:
            yield
