import pytest
import torch
from transformers.pytorch_utils import Conv1D

from bench.hardware import Hardware
from bench.products import QuickProducts

pytestmark = pytest.mark.skipif(not QuickProducts.help_here(), reason="this CPU has no AVX-512")


@pytest.mark.parametrize("make", [torch.nn.Linear, lambda inputs, outputs: Conv1D(outputs, inputs)])
@pytest.mark.parametrize("learns", [False, True])
def test_a_large_layer_gives_the_values_and_gradients_of_double_precision(make, learns):
    torch.manual_seed(0)
    layer, inputs = make(384, 513).requires_grad_(learns), torch.randn(5, 384, 20).mT.requires_grad_()
    with Hardware().exact(), torch.profiler.profile() as profile:
        values = layer(inputs.contiguous())
        with torch.enable_grad():
            leaves = [inputs, *[layer.weight] * learns]
            found = torch.autograd.grad(layer(inputs.contiguous()).square().sum(), leaves)
    assert "mkldnn::_linear_pointwise" in {event.key for event in profile.key_averages()}
    exact = layer.double()(inputs.contiguous().double())
    torch.testing.assert_close(values, exact.float(), rtol=1e-4, atol=1e-5)
    for ours, theirs in zip(found, torch.autograd.grad(exact.square().sum(), leaves), strict=True):
        torch.testing.assert_close(ours, theirs.float(), rtol=1e-4, atol=1e-4)
