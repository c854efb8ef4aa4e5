import pytest
import torch
from transformers.pytorch_utils import Conv1D

from bench.hardware import Hardware

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN")


def run_on(monkeypatch, *capabilities):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(capabilities, True))


def used_onednn(profile):
    return "mkldnn::_linear_pointwise" in {event.key for event in profile.key_averages()}


@pytest.mark.parametrize("capabilities", [["avx512_f"], ["sse4a"], ["neon"]])
def test_only_an_amd_cpu_with_avx_512_leaves_torchs_default(monkeypatch, capabilities):
    run_on(monkeypatch, *capabilities)
    with Hardware().exact(), torch.profiler.profile() as profile:
        torch.nn.Linear(384, 513)(torch.randn(100, 384))
    assert not used_onednn(profile)


@pytest.mark.parametrize("make", [torch.nn.Linear, lambda inputs, outputs: Conv1D(outputs, inputs)])
@pytest.mark.parametrize("learns", [False, True])
def test_a_large_layer_gives_the_values_and_gradients_of_double_precision(monkeypatch, make, learns):
    run_on(monkeypatch, "avx512_f", "sse4a")
    torch.manual_seed(0)
    layer, inputs = make(384, 513).requires_grad_(learns), torch.randn(5, 384, 20).mT.requires_grad_()
    with Hardware().exact(), torch.profiler.profile() as profile:
        values = layer(inputs.contiguous())
        with torch.enable_grad():
            leaves = [inputs, *[layer.weight] * learns]
            found = torch.autograd.grad(layer(inputs.contiguous()).square().sum(), leaves)
    assert used_onednn(profile)
    exact = layer.double()(inputs.contiguous().double())
    torch.testing.assert_close(values, exact.float(), rtol=1e-4, atol=1e-5)
    for ours, theirs in zip(found, torch.autograd.grad(exact.square().sum(), leaves), strict=True):
        torch.testing.assert_close(ours, theirs.float(), rtol=1e-4, atol=1e-4)
