"""ONNX's own node tests, from the installed package."""

import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner

import vitrail
from vitrail import onnx_backend

ELIGIBLE_TYPES = {
    getattr(TensorProto, name)
    for name in [
        "BOOL",
        "INT8",
        "INT16",
        "INT32",
        "INT64",
        "UINT8",
        "UINT16",
        "UINT32",
        "UINT64",
        "FLOAT16",
        "BFLOAT16",
        "FLOAT",
        "DOUBLE",
    ]
}
RANDOM = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}
CONTROL_FLOW_AND_RECURRENT = {"If", "Loop", "Scan", "GRU", "LSTM", "RNN", "LinearAttention"}
LEAST_PASS_RATE = 0.95


def operators_in(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators_in(attribute.g)


def is_eligible(case):
    graph = case.model.graph
    return (
        all(port.type.tensor_type.elem_type in ELIGIBLE_TYPES for port in [*graph.input, *graph.output])
        and (RANDOM | CONTROL_FLOW_AND_RECURRENT).isdisjoint(operators_in(graph))
        and not case.name.startswith("test_training_dropout")
    )


def names_in(model):
    """What a refusal may name: the model's operators, and the types that are not eligible."""
    types = {name.lower() for name, code in TensorProto.DataType.items() if code not in ELIGIBLE_TYPES}
    return {*operators_in(model.graph), *types, "sequence", "optional", "map"}


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def expected_outputs(case, inputs, stored):
    if re.fullmatch(r"test_dft_inverse(_opset\d+)?", case.name):
        # Where the exact result is 0, the stored one has NumPy's fp32 noise, which is past the tolerance.
        exact = np.fft.ifft(inputs[0].astype(np.float64) @ [1, 1j], axis=1)
        np.testing.assert_allclose(exact.real, as_array(stored[0])[..., 0], atol=1e-5)
        return [np.stack([exact.real, exact.imag], axis=-1).astype(np.float32)]
    return [as_array(value) for value in stored]


def outcome_of(case):
    """One of "passed", "refused" and "failed", with any message."""
    try:
        prepared = onnx_backend.prepare(case.model)
        for given, stored in case.data_sets:
            inputs = [as_array(value) for value in given]
            expected = expected_outputs(case, inputs, stored)
            Runner.assert_similar_outputs(expected, prepared.run(inputs), case.rtol, case.atol)
    except vitrail.UserError as error:
        words = set(re.findall(r"\w+", str(error)))
        by_name = words & {"unsupported", "supported"} and words & names_in(case.model)
        return "refused" if by_name else "failed", str(error)
    except (AssertionError, RuntimeError) as error:
        return "failed", str(error)
    return "passed", ""


@pytest.fixture(scope="module")
def outcomes():
    with warnings.catch_warnings(action="ignore"):
        cases = load_model_tests(kind="node")
    return [(case, *outcome_of(case)) for case in cases]


def test_each_case_passes_or_is_refused_by_name(outcomes):
    assert {case.name: message for case, outcome, message in outcomes if outcome == "failed"} == {}


def test_nearly_all_eligible_cases_pass(outcomes):
    eligible = [outcome for case, outcome, _ in outcomes if is_eligible(case)]
    print(f"{eligible.count('passed')} of {len(eligible)} eligible cases pass, of {len(outcomes)} in all")
    assert len(eligible) > 1400
    assert eligible.count("passed") >= LEAST_PASS_RATE * len(eligible)
