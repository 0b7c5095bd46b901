#include "onnx/operators/operands.h"
#include "ops/quantization.h"

// ONNX Runtime's quantiser writes these. Each is a standard operator between a dequantisation and a
// quantisation. Quantised data is followed by its scale and zero point.

namespace vitrail::onnx {
namespace {

constexpr int standard_opset = 13;

Tensor dequantized(const Call& call, int position) {
  return dequantize(call.input(position), as_scalar(call, call.input(position + 1)),
                    as_scalar(call, call.optional_input(position + 2)));
}

Tensor standard(const Call& call, std::string_view op, Tensors inputs) {
  if (call.flag("channels_last")) reject("its attribute \"channels_last\" is not supported");
  const auto opset = static_cast<int>(call.integer("opset", standard_opset));
  return std::get<Tensor>(find_operator(op)->rule(call.with_inputs(std::move(inputs), opset)));
}

/// With the scale at `scale`, to the type of the input at `like`.
Tensor quantized(const Call& call, const Tensor& x, int scale, int like) {
  return quantize(x, as_scalar(call, floats(call.input(scale))),
                  as_scalar(call, call.optional_input(scale + 1)), call.input(like).element());
}

auto on_bytes(std::string_view op, int operands) {
  return [=](const Call& call) {
    Tensors inputs;
    for (int operand = 0; operand < operands; ++operand) inputs.push_back(dequantized(call, 3 * operand));
    return quantized(call, standard(call, op, std::move(inputs)), 3 * operands, 0);
  };
}

Tensor concatenation(const Call& call) {
  Tensors parts;
  for (int position = 2; position < call.input_count(); position += 3)
    parts.push_back(dequantized(call, position));
  return quantized(call, standard(call, "Concat", std::move(parts)), 0, 2);
}

Tensor where(const Call& call) {
  return quantized(call, standard(call, "Where", {call.input(0), dequantized(call, 1), dequantized(call, 4)}),
                   7, 1);
}

}  // namespace

OperatorRows qlinear_rows() {
  return {
      {"com.microsoft.QLinearAdd", 1, on_bytes("Add", 2)},
      {"com.microsoft.QLinearMul", 1, on_bytes("Mul", 2)},
      {"com.microsoft.QLinearSigmoid", 1, on_bytes("Sigmoid", 1)},
      {"com.microsoft.QLinearLeakyRelu", 1, on_bytes("LeakyRelu", 1)},
      {"com.microsoft.QLinearSoftmax", 1, on_bytes("Softmax", 1)},
      {"com.microsoft.QLinearAveragePool", 1, on_bytes("AveragePool", 1)},
      {"com.microsoft.QLinearGlobalAveragePool", 1, on_bytes("GlobalAveragePool", 1)},
      {"com.microsoft.QLinearConcat", 1, concatenation},
      {"com.microsoft.QLinearWhere", 1, where},
  };
}

}  // namespace vitrail::onnx
