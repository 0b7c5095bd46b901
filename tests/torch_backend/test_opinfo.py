"""PyTorch's own samples of each operator, forward and backward.

They are in float32 where the operator has it. VITRAIL_OPINFO names other types, as in `bfloat16,int64`.
"""

import functools
import os

import pytest
import torch
from samples import Coverage, check_samples, recording, tensors_in
from torch.nn.functional import interpolate
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import SampleInput

from vitrail.torch_backend.lowering import RULES

pytestmark = pytest.mark.filterwarnings("ignore")

TYPES = [getattr(torch, name) for name in os.environ.get("VITRAIL_OPINFO", "").split(",") if name]
IN_ONE_GRAPH = 8

OPERATORS = """
    __getitem__ __rpow__ _upsample_bilinear2d_aa abs acos acosh add addmm all amax amin any arange argmax
    argmin as_strided as_strided_scatter asin asinh atan atan2 atanh baddbmm bitwise_and bitwise_left_shift
    bitwise_not bitwise_or bitwise_right_shift bitwise_xor bmm cat ceil clamp clamp_max clamp_min clone
    constant_pad_nd copysign cos cosh cumprod cumsum diagonal diagonal_scatter div.floor_rounding
    div.no_rounding_mode div.trunc_rounding double eq erf erfc exp exp2 expand expm1 fill flip floor
    floor_divide fmax fmin fmod full full_like gather ge grid_sampler_2d grid_sampler_3d gt index_add
    index_put index_select isinf isnan le linalg.vector_norm log log10 log1p log2 log_softmax logical_and
    logical_not logical_or logical_xor logsumexp lt masked_fill matmul max.reduction_no_dim
    max.reduction_with_dim maximum mean min.reduction_no_dim min.reduction_with_dim minimum mm mul
    native_layer_norm ne neg permute pow prod reciprocal remainder repeat round rsqrt rsub scalar_tensor
    scatter scatter_add scatter_reduce.amax scatter_reduce.amin scatter_reduce.mean scatter_reduce.prod
    scatter_reduce.sum select select_scatter sgn sigmoid sign signbit sin sinh slice slice_scatter softmax
    sort split split_with_sizes sqrt squeeze squeeze.multiple sub sum t tan tanh topk
    torch.ops.aten._safe_softmax.default transpose tril triu trunc unbind unfold unsqueeze var var_mean view
    where zeros zeros_like
"""
LAYERS = """
    adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool2d adaptive_max_pool3d avg_pool2d avg_pool3d
    batch_norm conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d cross_entropy embedding
    gelu group_norm hardswish hardtanh interpolate.bicubic interpolate.bilinear interpolate.linear
    interpolate.nearest interpolate.nearest-exact interpolate.trilinear leaky_relu max_pool2d max_pool3d mish
    nll_loss pad.reflect pad.replicate relu scaled_dot_product_attention silu unfold
"""
# Their values are random or undefined. test_backward.py checks the distributions.
UNREPEATABLE = """
    empty empty_like empty_permuted empty_strided new_empty_strided nn.functional.dropout
    nn.functional.dropout2d rand_like randn randn_like
"""
FORWARD_ONLY = {"grid_sampler_2d", "grid_sampler_3d"}
NAMES = [*OPERATORS.split(), *(f"nn.functional.{name}" for name in LAYERS.split()), *UNREPEATABLE.split()]
INFOS = {info.full_name: info for info in op_db}


def is_comparable(name, sample):
    if name in ("index_put", "__getitem__"):
        # Dynamo ends a graph where a size depends on a mask.
        return all(index.dtype != torch.bool for index in tensors_in(sample.args[0]))
    if name in ("sort", "topk") and not sample.kwargs.get("stable"):
        # The order of ties is unspecified.
        return sample.input.unique().numel() == sample.input.numel()
    if name in ("rand_like", "randn_like"):
        # Other types may be left to PyTorch's generator.
        return sample.kwargs.get("dtype", sample.input.dtype) == torch.float32
    return not sample.kwargs.get("dropout_p")


@functools.cache
def covered(name, dtype):
    info, coverage = INFOS[name], Coverage()
    torch.manual_seed(0)
    differentiable = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
    samples = info.sample_inputs("cpu", dtype, requires_grad=differentiable and name not in FORWARD_ONLY)
    samples = [sample for sample in samples if is_comparable(name, sample)]
    with recording(coverage):
        for start in range(0, len(samples), IN_ONE_GRAPH):
            check_samples(
                info.op, samples[start : start + IN_ONE_GRAPH], values=name not in UNREPEATABLE.split()
            )
    return coverage


def types_of(name):
    supported = INFOS[name].supported_dtypes("cpu")
    if TYPES:
        return [dtype for dtype in TYPES if dtype in supported]
    return [torch.float32 if torch.float32 in supported else torch.int64]


CASES = [pytest.param(name, dtype, id=f"{name}-{dtype}") for name in NAMES for dtype in types_of(name)]


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_samples_agree_with_eager(name, dtype):
    assert covered(name, dtype).left == set()


aten, prims = torch.ops.aten, torch.ops.prims
# Calls that no OpInfo makes, of a float matrix and a matrix of integers from 1 to 3.
OTHER_CALLS = {
    "alias": lambda x, _: aten.alias(x),
    "antialiased bicubic": lambda x, _: interpolate(x[None, None], (3, 7), mode="bicubic", antialias=True),
    "assertion": lambda x, n: (aten._assert_async.msg(n.min() > 0, "not positive"), x + 1),
    "bits and a number": lambda _, n: [
        (op(n, 2), op(6, n)) for op in (torch.bitwise_and, torch.bitwise_or, torch.bitwise_xor)
    ],
    "shifts and a number": lambda _, n: [
        (op(n, 1), op(40, n)) for op in (torch.bitwise_left_shift, torch.bitwise_right_shift)
    ],
    "bounds that are numbers": lambda x, _: (x.clamp(-0.5, 0.25), x.clamp_min(0.1), x.clamp_max(0.1)),
    "division and a number": lambda x, n: [
        (aten.floor_divide.Scalar(y, 2), y.fmod(-2), y.remainder(-2), torch.remainder(-7, n))
        for y in (x.detach(), n)
    ],
    "extremes that skip NaN": lambda x, _: [
        op(x.detach().log(), x.detach().flip(0).log()) for op in (torch.fmax, torch.fmin)
    ],
    "power of a number": lambda x, _: torch.pow(1.5, x),
    "scatter that reduces": lambda x, n: [
        x.detach().scatter(1, n, source, reduce=kind)
        for source in (x.detach(), 1.5)
        for kind in ("add", "multiply")
    ],
    "equal parts": lambda x, _: aten.split.Tensor(x, 2, 1),
    "conversion": lambda x, _: prims.convert_element_type(x.detach(), torch.float64),
    "copy with strides": lambda x, _: prims.copy_strided(x.detach(), (1, 4)),
    "uniform": lambda x, _: (torch.rand(x.shape) * torch.rand_like(x)).floor(),
}


@functools.cache
def covered_by_call(name):
    torch.manual_seed(0)
    sample = SampleInput(torch.randn(4, 5, requires_grad=True), torch.randint(1, 4, (4, 5)))
    coverage = Coverage()
    with recording(coverage):
        check_samples(OTHER_CALLS[name], [sample])
    return coverage


@pytest.mark.parametrize("name", OTHER_CALLS)
def test_other_calls_agree_with_eager(name):
    assert covered_by_call(name).left == set()


@pytest.mark.skipif(bool(TYPES), reason="some operators have only the default types")
def test_each_rule_is_reached_by_a_sample():
    coverages = [*(covered(*case.values) for case in CASES), *map(covered_by_call, OTHER_CALLS)]
    lowered = set().union(*(each.lowered for each in coverages))
    # Only dynamic sizes bring this one: see group norm in test_dynamic.py.
    lowered.add(aten.true_divide.Tensor)
    assert sorted(map(str, RULES.keys() - lowered)) == []
