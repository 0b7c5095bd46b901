"""The models, in plain PyTorch with seeded random weights. Each takes one tensor and returns one."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from bench.inference.models import classifiers, dense, encoders
from bench.inference.models.weights import condition


@dataclass(frozen=True)
class Model:
    define: Callable[[], nn.Module]
    # At batch 1. A batch multiplies the first size.
    input_shape: tuple[int, ...]

    def build(self) -> nn.Module:
        """In eval mode, with the same weights each time."""
        torch.manual_seed(0)
        module = self.define().eval()
        condition(module, torch.randn(self.input_shape))
        return module

    def example_input(self, batch: int) -> Tensor:
        rows, *others = self.input_shape
        return torch.randn(batch * rows, *others, generator=torch.Generator().manual_seed(1))

    def flops(self) -> int:
        """Twice the multiply-adds of the products and convolutions, at batch 1."""
        with torch.device("meta"), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            self.define().eval()(torch.empty(self.input_shape))
        return int(counter.get_total_flops())


IMAGE = (1, 3, 224, 224)
STANDARD = {
    "resnet50": Model(classifiers.resnet50, IMAGE),
    "resnext29": Model(classifiers.resnext29, (1, 3, 32, 32)),
    "mobilenetv2": Model(classifiers.mobilenetv2, IMAGE),
    "bert-base": Model(encoders.bert_base, (1, 128, 768)),
    "minilm": Model(encoders.minilm, (1, 32, 384)),
    "nafnet": Model(dense.nafnet, (1, 32, 256, 256)),
    "nerf": Model(dense.nerf, (262_144, 64)),
}
# These show whether speed on the standard models carries over to others.
UNTUNED = {
    "vit-small": Model(encoders.vit_small, IMAGE),
    "convnext-tiny": Model(classifiers.convnext_tiny, IMAGE),
    "efficientnet-b0": Model(classifiers.efficientnet_b0, IMAGE),
    "googlenet": Model(classifiers.googlenet, IMAGE),
    "unet": Model(dense.unet, (1, 3, 128, 128)),
    "whisper-tiny": Model(encoders.whisper_tiny, (1, 80, 3000)),
}
# Has next to no arithmetic, so its time is the overhead of a call.
TRIVIAL = "trivial"
MODELS = {TRIVIAL: Model(nn.ReLU, (1, 16))} | STANDARD | UNTUNED
