"""Random weights under which a model's activations keep their scale, as a trained model's do."""

import torch
from torch import Tensor, nn

PRODUCTS = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.ConvTranspose2d)
# Below one, so that a residual branch adds to its input and does not drown it.
PRODUCT_RMS = 0.7


def rescale(layer: nn.Module, inputs: tuple[Tensor]) -> None:
    """A hook that runs before the layer."""
    factor = PRODUCT_RMS / layer.forward(*inputs).square().mean().sqrt()
    for parameter in layer.parameters():
        parameter.mul_(factor)


def condition(model: nn.Module, example: Tensor) -> None:
    """Draws the norms' weights and statistics, and then scales each product to suit the example."""
    with torch.no_grad():
        for layer in model.modules():
            if isinstance(layer, nn.BatchNorm2d | nn.LayerNorm):
                layer.weight.uniform_(0.75, 1.25)
                layer.bias.normal_(0, 0.1)
            if isinstance(layer, nn.BatchNorm2d):
                layer.running_mean.normal_(0, 0.1)
                layer.running_var.uniform_(0.25, 0.75)
        products = [layer for layer in model.modules() if isinstance(layer, PRODUCTS)]
        hooks = [layer.register_forward_pre_hook(rescale) for layer in products]
        model(example)
    for hook in hooks:
        hook.remove()
