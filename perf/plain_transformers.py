"""The sentence task's systems as one would write them on transformers' own forward passes, with padding.

The benchmarks race these, and the tests hold the fast paths to them.
"""

import random
from functools import partial

import torch
import transformers
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

IGNORED = -100

_DICE = random.Random(0)


def padded(rows, device, value=0, side="right"):
    tensors = [torch.tensor(list(row), dtype=torch.long) for row in rows]
    return pad_sequence(tensors, True, value, side).to(device, non_blocking=True)


def alsecond_logits(model, queries, items, mark, hint_weight):
    """`model` is a GPT2Model. The hint enters through a hook on each layer's query, key and value layer."""
    ids = padded([[*item.source, mark, *item.target[:-1]] for item in items], model.device)
    mixing = torch.zeros(len(items), ids.shape[1], ids.shape[1])
    for own, item in zip(mixing, items, strict=True):
        for column, rows in zip(item.columns, item.hinted, strict=True):
            own[len(item.source) :][rows.start : rows.stop, column.start : column.stop] += 1 / len(column)
    mixing = mixing.to(model.device, non_blocking=True)

    def hint(layer):
        def hook(_module, _inputs, projected):
            query, key, value = projected.chunk(3, 2)
            return torch.cat([layer(query + hint_weight * mixing.to(key.dtype) @ key), key, value], 2)

        return hook

    hooks = [
        block.attn.c_attn.register_forward_hook(hint(layer))
        for block, layer in zip(model.h, queries, strict=False)
    ]
    logits = model(ids, use_cache=False)[0] @ model.wte.weight.T
    for hook in hooks:
        hook.remove()
    return logits


def alsecond_loss(model, queries, items, mark, config):
    """Eq. 2 as a mean over tokens, plus the weighted mean of the sentiment loss over phrase tokens."""
    log_p = alsecond_logits(model, queries, items, mark, config.hint_weight).float().log_softmax(2)
    targets = padded([[IGNORED] * len(item.source) + item.target for item in items], model.device, IGNORED)
    in_phrase = [[t - len(i.source) in i.phrase_tokens for t in range(targets.shape[1])] for i in items]
    real, in_phrase = targets != IGNORED, padded(in_phrase, model.device)
    # [sentence, step, token of the sentence]
    table = log_p.gather(2, targets.clamp(min=0)[:, None].expand(-1, targets.shape[1], -1))
    own = table.diagonal(dim1=1, dim2=2)
    pooled = own if config.sentiment_loss == "span" else table.masked_fill(~real[:, :, None], -1e9).amax(1)
    return (
        -(own * real).sum() / real.sum()
        - config.sentiment_weight * (pooled * in_phrase).sum() / in_phrase.sum()
    )


def t5_loss(model, items):
    sources = [item.source for item in items]
    return model(
        padded(sources, model.device),
        attention_mask=padded([[1] * len(source) for source in sources], model.device),
        labels=padded([item.target for item in items], model.device, IGNORED),
    ).loss


def bert_gen_loss(model, items, slots, smoothing):
    """The pseudo-masked layout of s2s-ft: padded source, target and slots side by side."""
    device, targets = model.device, [item.target for item in items]
    parts = [padded(rows, device, -1) for rows in ([item.source for item in items], targets, slots)]
    (_, sources), (_, width) = parts[0].shape, parts[1].shape
    steps = torch.arange(width, device=device)
    after = (parts[0] >= 0).sum(1, keepdim=True) + steps
    positions = torch.cat([torch.arange(sources, device=device).expand(len(items), -1), after, after], 1)
    ids = torch.cat(parts, 1)
    visible = torch.eye(ids.shape[1], dtype=torch.bool, device=device).repeat(len(items), 1, 1)
    visible[:, :, :sources] = (parts[0] >= 0)[:, None]
    visible[:, sources:, sources : sources + width] = torch.cat(
        [steps[:, None] >= steps, steps[:, None] > steps]
    )
    types = (torch.arange(ids.shape[1], device=device) >= sources).long().expand_as(ids)
    states = model.bert(ids.clamp(min=0), visible[:, None], types, positions)[0][:, -width:]
    return cross_entropy(
        model.cls(states).flatten(0, 1), parts[1].flatten(), ignore_index=-1, label_smoothing=smoothing
    )


def rival(name, made, network):
    """Gives `network` a stock copy of its backbone. Returns what a plain loop trains, and its loss."""
    config = made.config

    def load(kind, *dropouts):
        stock = kind.from_pretrained(made.backbone.folder, **dict.fromkeys(dropouts, config.dropout))
        stock.get_input_embeddings().requires_grad_(config.train_embeddings)
        return stock

    if name == "alsecond":
        stock = network.gpt2.model = load(transformers.GPT2Model, "embd_pdrop", "attn_pdrop", "resid_pdrop")
        return network, partial(alsecond_loss, stock, network.queries, mark=network.mark, config=config)
    if name == "t5":
        stock = network.model = load(transformers.T5ForConditionalGeneration, "dropout_rate")
        return stock, partial(t5_loss, stock)
    dropouts = "hidden_dropout_prob", "attention_probs_dropout_prob"
    stock = network.model = load(transformers.BertForMaskedLM, *dropouts)

    def loss(batch):
        slots = [corrupted(item.target, network.mask, stock.config.vocab_size) for item in batch]
        return bert_gen_loss(stock, batch, slots, config.label_smoothing)

    return stock, loss


def corrupted(tokens, mask, vocabulary_size):
    return [_DICE.choices([mask, _DICE.randrange(vocabulary_size), t], [8, 1, 1])[0] for t in tokens]


def pplm(model, mark, bag, config, choose):
    """One example, as published: a plain pass over the whole text, then gradient steps on the whole cache.

    `model` is a GPT2LMHeadModel, and `choose` picks a token from fused log-probabilities.
    """

    def after(past, token):
        cache = transformers.DynamicCache()
        for number, (keys, values) in enumerate(past):
            cache.update(keys, values, number)
        states = model.transformer(torch.tensor([[token]], device=model.device), cache)[0]
        logits = model.lm_head(states)
        return logits[0, -1].log_softmax(0), [
            torch.stack([layer.keys, layer.values]) for layer in cache.layers
        ]

    text, past, norms = [mark], [], [0.0] * model.config.n_layer
    while len(text) <= config.max_tokens:
        plain = model(torch.tensor([text], device=model.device)).logits[0, -1].log_softmax(0)
        for _ in range(config.iterations if past and bag else 0):
            changes = [torch.zeros_like(layer, requires_grad=True) for layer in past]
            log_p = after([layer + change for layer, change in zip(past, changes, strict=True)], text[-1])[0]
            (
                -log_p[bag].exp().sum().log() + config.kl_weight * (log_p.exp() * (log_p - plain)).sum()
            ).backward()
            for number, change in enumerate(changes):
                gradient = change.grad
                gradient[..., : -config.window or 0, :] = 0
                norms[number] = max(norms[number], gradient.norm().item())
                past[number] = (
                    past[number] - config.step_size * gradient / (norms[number] + 1e-15) ** config.gamma
                )
        steered, past = after(past, text[-1])
        if (token := choose(config.fusion * steered + (1 - config.fusion) * plain, len(text) - 1)) == mark:
            break
        text.append(token)
    return text[1:]
