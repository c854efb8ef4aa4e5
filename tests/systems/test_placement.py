"""Device placement without a GPU. On the meta device, reading a value back to the host also fails."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import small_transformers
import tiny

MAY_MIX = {"copy_", "index", "index_put", "index_put_"}  # as on CUDA


class OneDevice(TorchDispatchMode):
    """CUDA's rule, which the meta device itself does not always enforce."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf) and leaf.dim()]
        mixed = len({tensor.device for tensor in tensors}) > 1
        assert not mixed or function.overloadpacket.__name__ in MAY_MIX, f"{function} mixes devices"
        return function(*args, **kwargs or {})


def assert_trains_on_meta(model, loss):
    with OneDevice():
        loss().backward()
    devices = {parameter.grad.device.type for parameter in model.parameters() if parameter.grad is not None}
    assert devices == {"meta"}


def test_the_rule_catches_a_tensor_left_on_the_cpu():
    table = torch.nn.Embedding(3, 2, device="meta")
    with pytest.raises(AssertionError, match="mixes devices"):
        assert_trains_on_meta(table, lambda: table(torch.tensor([1])).sum())


@pytest.mark.parametrize("name", [*tiny.SYSTEMS, "classifier"])
def test_a_recurrent_training_step_stays_on_its_device(name):
    model = tiny.network(name, "meta", torch.float32).train()
    assert_trains_on_meta(model, lambda: tiny.loss(name, model))


@pytest.mark.parametrize("name", ["alsecond", "t5", "unilm", "unilm-v2", "bert-gen"])
def test_a_transformer_training_step_stays_on_its_device(backbones, name):
    model, _ = small_transformers.network(name, backbones)
    items = model.train().to("meta").encode(small_transformers.sentences())
    assert_trains_on_meta(model, lambda: model.loss(items))
