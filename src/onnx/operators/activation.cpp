#include "onnx/operators/operands.h"
#include "ops/functions.h"

namespace vitrail::onnx {
namespace {

using Activation = Scalar (*)(const Call&, const Scalar&);

auto activation(Activation function) {
  return [=](const Call& call) {
    return map(call, call.input(0), [&](const Scalar& x) { return function(call, x); });
  };
}

auto plain(Scalar (*function)(const Scalar&)) {
  return [=](const Call& call) { return map(call, call.input(0), function); };
}

/// The activation of the first input, times the second.
auto gated(Activation function) {
  return [=](const Call& call) {
    const Tensors operands{floats(call.input(0)), conform(call, call.input(1), call.input(0).shape())};
    return map(call, operands, common_element(operands),
               [&](const Scalars& x) { return function(call, x[0]) * x[1]; });
  };
}

Scalar chosen_gelu(const Call& call, const Scalar& x) {
  return call.choice<bool>("approximate", {{"none", false}, {"tanh", true}}) ? gelu_tanh(x) : gelu_erf(x);
}

Scalar swish(const Call& call, const Scalar& x) { return x * sigmoid(x * call.real("alpha", 1)); }

Scalar shrink(const Call& call, const Scalar& x) {
  const double bias = call.real("bias", 0);
  const double threshold = call.real("lambd", 0.5);
  return select(less(x, -threshold), x + bias, select(less(threshold, x), x - bias, 0));
}

Tensor parametric_relu(const Call& call) {
  const Tensors operands{call.input(0), broadcastable(call, call.input(1), call.input(0).shape())};
  return map(call, operands, common_element(operands),
             [](const Scalars& x) { return leaky_relu(x[0], x[1]); });
}

Tensors dropout(const Call& call) {
  const Tensor x = call.input(0);
  if (call.has(2) && call.real(2) != 0 && (!call.has(1) || call.real(1) != 0))
    reject("Dropout in training mode is random, which is not supported");
  return {x,
          full(call.graph, x.shape(), Scalar::constant(1, call.opset < 10 ? x.element() : DType::boolean))};
}

}  // namespace

OperatorRows activation_rows() {
  return {
      {"Relu", 1, plain(relu)},
      {"Softplus", 1, plain(softplus)},
      {"Softsign", 1, plain(softsign)},
      {"Mish", 18, plain(mish)},
      {"HardSwish", 14, plain(hard_swish)},
      {"LeakyRelu", 1, activation([](const Call& call, const Scalar& x) {
         return leaky_relu(x, call.real("alpha", 0.01F));
       })},
      {"Elu", 1, activation([](const Call& call, const Scalar& x) { return elu(x, call.real("alpha", 1)); })},
      {"Celu", 12,
       activation([](const Call& call, const Scalar& x) { return celu(x, call.real("alpha", 1)); })},
      {"Selu", 6, activation([](const Call& call, const Scalar& x) {
         return selu(x, call.real("alpha", 1.6732632F), call.real("gamma", 1.0507010F));
       })},
      {"HardSigmoid", 1, activation([](const Call& call, const Scalar& x) {
         return hard_sigmoid(x, call.real("alpha", 0.2F), call.real("beta", 0.5));
       })},
      {"ThresholdedRelu", 10, activation([](const Call& call, const Scalar& x) {
         return select(less(call.real("alpha", 1), x), x, 0);
       })},
      {"Shrink", 9, activation(shrink)},
      {"Gelu", 20, activation(chosen_gelu)},
      {"Swish", 24, activation(swish)},
      {"GeGLU", 29, gated(chosen_gelu)},
      {"SwiGLU", 28, gated(swish)},
      {"PRelu", 7, parametric_relu},
      {"Dropout", 7, dropout},
  };
}

}  // namespace vitrail::onnx
