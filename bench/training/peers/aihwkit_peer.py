"""The PyTorch peer with aihwkit-lightning's analog layers, for the chip in bench/photonic/forward.toml.

Where the two simulators differ, the peer has the lighter work: it does not round the weights.
"""

import math
import sys
import tomllib
from contextlib import redirect_stdout
from functools import partial

import torch
import torch._inductor.config

from bench.process import ROOT
from bench.training.contestant import FORWARD_CHIP
from bench.training.peers.serve import serve
from bench.training.peers.torch_peer import Layer, TorchPeer

# It prints a notice as it loads, where the answers go.
with redirect_stdout(sys.stderr):
    from aihwkit_lightning.nn import AnalogLinear
    from aihwkit_lightning.simulator.configs import TorchInferenceRPUConfig


def config_for(inputs: int) -> TorchInferenceRPUConfig:
    chip = tomllib.loads((ROOT / FORWARD_CHIP).read_text())
    core = chip["core"]
    config = TorchInferenceRPUConfig()
    config.mapping.max_input_size = core["block"]
    config.pre_post.input_range.enable = True
    config.pre_post.input_range.dynamic = True
    forward = config.forward
    forward.inp_res = 2 ** core["input_bits"] - 2
    forward.out_res = 2 ** core["adc_bits"] - 2
    forward.out_bound = core["block"] / core["gain"]
    adc_step = 2 * forward.out_bound / forward.out_res
    # It divides its noise among a layer's blocks.
    forward.out_noise = chip["noise"]["readout_lsb"] * adc_step * math.sqrt(math.ceil(inputs / core["block"]))
    return config


def analog_layer(weight: torch.Tensor, bias: torch.Tensor | None) -> Layer:
    outputs, inputs = weight.shape
    layer = AnalogLinear(inputs, outputs, bias is not None, rpu_config=config_for(inputs))
    layer.weight, layer.bias = weight, bias
    forward: Layer = layer.forward
    return forward


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    # Inductor's own normal numbers are so slow on a CPU that compiling would double the step's time.
    torch._inductor.config.fallback_random = True
    serve(partial(TorchPeer, compiled=sys.argv[1] == "aihwkit-compile", make_layer=analog_layer))
