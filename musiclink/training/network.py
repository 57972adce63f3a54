"""A DistilBERT cut down to size: fewer layers, and in each only its busiest heads and neurons."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from musiclink.matching.transformer import Transformer

ROLES = 4
LONGEST_PAIR = 96


class Layer(nn.Module):
    def __init__(self, block: Any) -> None:
        super().__init__()
        attention = block.attention
        self.head_size = attention.dim // attention.n_heads
        self.query, self.key, self.value, self.mix = (
            attention.q_lin,
            attention.k_lin,
            attention.v_lin,
            attention.out_lin,
        )
        self.widen, self.narrow = block.ffn.lin1, block.ffn.lin2
        self.attention_norm, self.output_norm = block.sa_layer_norm, block.output_layer_norm

    def forward(self, asking: Tensor, states: Tensor, padding: Tensor | None) -> Tensor:
        attended = self.attention_norm(asking + self.mix(self._attend(asking, states, padding)))
        return self.output_norm(attended + self.narrow(nn.functional.gelu(self.widen(attended))))

    @torch.no_grad()
    def prune(self, states: Tensor, padding: Tensor, heads: int, neurons: int) -> None:
        """Keeps what moves the output most on these states. What goes leaves its mean in the bias."""
        real = padding[:, 0, 0] == 0
        read = self._attend(states, states, padding)
        by_head = (read[real].std(0) * self.mix.weight.norm(dim=0)).view(-1, self.head_size).sum(1)
        kept = (
            by_head.topk(min(heads, len(by_head))).indices.sort().values[:, None] * self.head_size
            + torch.arange(self.head_size)
        ).flatten()
        _keep(kept, read[real], self.mix, self.query, self.key, self.value)

        attended = self.attention_norm(states + self.mix(self._attend(states, states, padding)))
        fired = nn.functional.gelu(self.widen(attended))[real]
        by_neuron = fired.std(0) * self.narrow.weight.norm(dim=0)
        _keep(by_neuron.topk(min(neurons, len(by_neuron))).indices, fired, self.narrow, self.widen)

    def _attend(self, asking: Tensor, states: Tensor, padding: Tensor | None) -> Tensor:
        heads = self.query.weight.shape[0] // self.head_size
        query, key, value = (
            part.unflatten(-1, (heads, self.head_size)).transpose(1, 2)
            for part in (self.query(asking), self.key(states), self.value(states))
        )
        scores = query @ key.transpose(2, 3) / self.head_size**0.5
        weights = (scores if padding is None else scores + padding).softmax(-1)
        return (weights @ value).transpose(1, 2).flatten(2)


class PairNetwork(nn.Module):
    def __init__(self, distilbert: Any, vocabulary: list[int], layers: int, word_size: int, meaning_size: int) -> None:
        """`vocabulary` lists, for each of our tokens, the pretrained one whose vector it starts from."""
        super().__init__()
        distilbert = deepcopy(distilbert)
        embeddings, width = distilbert.embeddings, distilbert.config.dim
        # Word vectors are most of the weights, so only their principal components are kept.
        vectors = embeddings.word_embeddings.weight[vocabulary].detach()
        components = torch.linalg.eigh(vectors.T.cov()).eigenvectors[:, -word_size:]
        self.words = nn.Embedding.from_pretrained((vectors - vectors.mean(0)) @ components, freeze=False)
        self.spread = nn.Linear(components.shape[1], width)
        self.spread.weight, self.spread.bias = nn.Parameter(components.contiguous()), nn.Parameter(vectors.mean(0))
        self.places = nn.Embedding.from_pretrained(embeddings.position_embeddings.weight[:LONGEST_PAIR].detach())
        self.roles = nn.Embedding.from_pretrained(torch.randn(ROLES, width) * 0.015, freeze=False)
        self.norm = embeddings.LayerNorm
        self.layers = nn.ModuleList(Layer(block) for block in distilbert.transformer.layer[:layers])
        self.answers = nn.Linear(width, len(Transformer.OUTPUTS) + meaning_size)
        nn.init.zeros_(self.answers.weight[: len(Transformer.OUTPUTS)])

    def forward(
        self, tokens: Tensor, roles: Tensor, padding: Tensor | None = None, trains_words: bool = True
    ) -> Tensor:
        states = self._embed(tokens, roles, trains_words)
        *early, last = self.layers
        for layer in early:
            states = layer(states, states, padding)
        # Only [CLS] is read out, so the last layer works out no other token.
        return self.answers(last(states[:, :1], states, padding)[:, 0])

    @torch.no_grad()
    def prune(self, tokens: Tensor, roles: Tensor, padding: Tensor, heads: int, neurons: int) -> None:
        states = self._embed(tokens, roles)
        for layer in self.layers:
            assert isinstance(layer, Layer)
            layer.prune(states, padding, heads, neurons)
            states = layer(states, states, padding)

    def _embed(self, tokens: Tensor, roles: Tensor, trains_words: bool = True) -> Tensor:
        words = self.words(tokens) if trains_words else self.words(tokens).detach()
        places = self.places(torch.arange(tokens.shape[1], device=tokens.device))
        return self.norm(self.spread(words) + places + self.roles(roles))


def _keep(kept: Tensor, values: Tensor, reader: nn.Linear, *writers: nn.Linear) -> None:
    dropped_mean = values.mean(0).index_fill(0, kept, 0)
    reader.bias.add_(reader.weight @ dropped_mean)
    reader.weight = nn.Parameter(reader.weight[:, kept])
    for writer in writers:
        writer.weight, writer.bias = nn.Parameter(writer.weight[kept]), nn.Parameter(writer.bias[kept])
