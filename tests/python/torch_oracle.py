"""Hugging Face's GPT-2 under PyTorch's AdamW: the reference for training."""

import numpy as np
import torch
from transformers import GPT2Config, GPT2LMHeadModel

from bench.training.case import weight_shapes

# These models are too small to gain from threads, which stall each other on a busy machine.
torch.set_num_threads(1)


def lively_weights(shape):
    """Larger than a model's first weights, so that attention is uneven and every bias and scale matters."""
    random = np.random.default_rng(0)

    def draw(name, size):
        is_scale = len(size) == 1 and name.endswith(".weight")
        deviation = shape.width**-0.5 if len(size) == 2 else 0.1
        return random.normal(1 if is_scale else 0, deviation, size).astype(np.float32)

    return {name: draw(name, size) for name, size in weight_shapes(shape).items()}


def random_batches(shape, count):
    """(tokens, targets) pairs, in which some tokens are much more common than others."""
    skewed = np.random.default_rng(1).random((count, 2, shape.batch, shape.context)) ** 2
    return list((skewed * shape.vocab).astype(np.int32))


class TorchTrainer:
    """Has the methods of `trainer_probe.Trainer`. The precision is "fp64", or "bf16" for autocast."""

    def __init__(self, shape, weights, precision, epsilon=1e-8):
        config = GPT2Config(
            n_layer=shape.layers,
            n_embd=shape.width,
            n_head=shape.heads,
            n_positions=shape.context,
            vocab_size=shape.vocab,
            activation_function="gelu_pytorch_tanh",
            bos_token_id=None,
            eos_token_id=None,
            use_cache=False,
        )
        self.autocast = precision == "bf16"
        # Evaluation mode only turns dropout off.
        self.model = GPT2LMHeadModel(config).eval().to(torch.float32 if self.autocast else torch.float64)
        self.model.transformer.load_state_dict({name: torch.from_numpy(w) for name, w in weights.items()})
        self.parameters = dict(self.model.transformer.named_parameters())
        groups = [
            {"params": [p], "weight_decay": 0.1 if p.ndim == 2 else 0} for p in self.parameters.values()
        ]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), eps=epsilon)

    def loss_sum(self, tokens, targets):
        return self._loss(tokens, targets, "sum").item()

    def gradients(self, tokens, targets):
        self._backward(tokens, targets)
        return self._collect(lambda parameter: parameter.grad)

    def step(self, tokens, targets, learning_rate):
        loss = self._backward(tokens, targets)
        norm = torch.nn.utils.clip_grad_norm_(self.parameters.values(), 1).item()
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate
        self.optimizer.step()
        return loss, norm

    def weights(self):
        return self._collect(lambda parameter: parameter)

    def first_moments(self):
        return self._collect(lambda parameter: self.optimizer.state[parameter]["exp_avg"])

    def second_moments(self):
        return self._collect(lambda parameter: self.optimizer.state[parameter]["exp_avg_sq"])

    def _loss(self, tokens, targets, reduction):
        with torch.autocast("cpu", torch.bfloat16, enabled=self.autocast):
            logits = self.model(torch.from_numpy(tokens).long()).logits.flatten(0, 1)
            labels = torch.from_numpy(targets).long().flatten()
            return torch.nn.functional.cross_entropy(logits, labels, ignore_index=-1, reduction=reduction)

    def _backward(self, tokens, targets):
        self.optimizer.zero_grad()
        loss = self._loss(tokens, targets, "mean")
        loss.backward()
        return loss.item()

    def _collect(self, tensor_of):
        return {name: tensor_of(p).detach().numpy().copy() for name, p in self.parameters.items()}
