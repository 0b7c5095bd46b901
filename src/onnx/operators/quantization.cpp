#include "ops/quantization.h"

#include "graph/print.h"
#include "onnx/operators/operands.h"
#include "onnx/operators/product.h"
#include "ops/reduction.h"
#include "ops/views.h"

namespace vitrail::onnx {
namespace {

Granularity granularity(const Call& call) {
  const int64_t block = call.integer("block_size", 0);
  if (block < 0) reject("its block_size is negative");
  const bool per_tensor = product(call.input(1).shape()) == 1 && block == 0;
  return {per_tensor ? 0 : axis_of(call, call.input(0), 1), block};
}

/// Exporters give one number with or without a dimension.
Tensor zero_point(const Call& call) {
  const Shape& shape = call.input(1).shape();
  if (!call.has(2)) return {};
  return product(shape) == 1 ? reshape(as_scalar(call, call.input(2)), shape)
                             : conform(call, call.input(2), shape);
}

Tensor quantize_linear(const Call& call) {
  const DType type = call.element("output_dtype", call.has(2) ? call.input(2).element() : DType::u8);
  if (is_float(type)) reject("it cannot quantise to {}", name_of(type));
  const Tensor scale = call.input(1);
  const DType precision = call.element("precision", is_float(scale.element()) ? scale.element() : DType::f32);
  return quantize(call.input(0), cast(scale, precision), zero_point(call), type, granularity(call));
}

Tensor dequantize_linear(const Call& call) {
  const Tensor scale = floats(call.input(1));
  const DType type = call.element("output_dtype", scale.element());
  return cast(dequantize(call.input(0), widened(scale), zero_point(call), granularity(call)), type);
}

Tensors quantize_to_range(const Call& call) {
  const Quantized result = quantize_dynamically(floats(call.input(0)));
  return {result.values, result.scale, result.zero_point};
}

Tensor bytes(const Tensor& x) {
  if (x.element() != DType::u8 && x.element() != DType::i8)
    reject("it takes i8 or u8, and was given {}", to_string(x.type()));
  return x;
}

/// A scale or zero point, shaped to broadcast to `x`. A list runs along the dimension `dim`.
Tensor along(const Call& call, const Tensor& parameter, const Tensor& x, int dim) {
  if (!parameter || product(parameter.shape()) == 1) return as_scalar(call, parameter);
  if (parameter.rank() != 1) return broadcastable(call, parameter, x.shape());
  Shape shape(x.rank() - dimension(dim, x.rank()), 1);
  shape[0] = parameter.size(0);
  return broadcastable(call, reshape(parameter, shape), x.shape());
}

/// `x` less its zero point, which 16 bits hold.
Tensor centred(const Call& call, const Tensor& x, const Tensor& zero, int dim) {
  common_element({bytes(x), zero});
  if (!zero) return x;
  return map(call, {x, along(call, zero, x, dim)}, DType::i16, [](const Scalars& y) { return y[0] - y[1]; });
}

/// The product is of the bytes as they are, which is fastest, and sums of rows and columns then correct it.
Tensor centred_product(const Call& call, const Tensor& a, const Tensor& a_zero, const Tensor& b,
                       const Tensor& b_zero) {
  if (a.rank() < 2 || b.rank() < 2)
    return multiply(call, centred(call, a, a_zero, -2), centred(call, b, b_zero, -1));
  common_element({bytes(a), a_zero});
  common_element({bytes(b), b_zero});
  Tensor sums = multiply(call, a, b);
  const auto correct = [&](const Tensor& zero, const Tensor& other, int dim) {
    const Tensor totals = reduce(widened(other), Reduction::sum, {dimension(dim, other.rank())});
    sums = map(call, {sums, zero, totals}, DType::i32, [](const Scalars& y) { return y[0] - (y[1] * y[2]); });
  };
  if (a_zero) correct(along(call, a_zero, a, -2), b, -2);
  if (b_zero) correct(along(call, b_zero, b, -1), centred(call, a, a_zero, -2), -1);
  return sums;
}

Tensor integer_product(const Call& call) {
  return centred_product(call, call.input(0), call.optional_input(2), call.input(1), call.optional_input(3));
}

Tensor integer_convolution(const Call& call) {
  return convolve(call, centred(call, call.input(0), as_scalar(call, call.optional_input(2)), 0),
                  centred(call, call.input(1), call.optional_input(3), 0), {});
}

/// The QLinear operators have their inputs in one order: data, scale and zero point for each operand, then
/// the result's scale and zero point. A list of scales runs along `left_dim` or `right_dim` of the sums.
Tensor requantized(const Call& call, const Tensor& sums, int left_dim, int right_dim) {
  const Tensor zero = bytes(as_scalar(call, call.input(7)));
  const Tensors factors{sums, along(call, floats(call.input(1)), sums, left_dim),
                        along(call, floats(call.input(4)), sums, right_dim),
                        as_scalar(call, floats(call.input(6)))};
  const Tensor scaled =
      map(call, factors, DType::f32, [](const Scalars& y) { return y[0] * (y[1] * y[2] / y[3]); });
  return quantize(scaled, full(call.graph, {}, 1), zero, zero.element());
}

Tensor quantized_product(const Call& call) {
  return requantized(call, centred_product(call, call.input(0), call.input(2), call.input(3), call.input(5)),
                     -2, -1);
}

Tensor quantized_convolution(const Call& call) {
  if (call.has(8) && call.input(8).element() != DType::i32) reject("its bias must be i32");
  const Tensor sums = convolve(call, centred(call, call.input(0), as_scalar(call, call.input(2)), 0),
                               centred(call, call.input(3), call.input(5), 0), call.optional_input(8));
  return requantized(call, sums, 0, 1);
}

/// ONNX Runtime's Gemm of bytes. Without a scale for the result, that is f32.
Tensor quantized_general_product(const Call& call) {
  const auto matrix = [&](int position, std::string_view flag) {
    return call.flag(flag) ? transpose(call.input(position, 2), {1, 0}) : call.input(position, 2);
  };
  Tensor sums = centred_product(call, matrix(0, "transA"), call.optional_input(2), matrix(3, "transB"),
                                call.optional_input(5));
  if (call.has(6)) {
    const Tensor bias = broadcastable(call, call.input(6), sums.shape());
    sums =
        map(call, {sums, bias}, common_element({sums, bias}), [](const Scalars& y) { return y[0] + y[1]; });
  }
  const Tensors factors{sums, as_scalar(call, floats(call.input(1))),
                        along(call, floats(call.input(4)), sums, -1)};
  const Tensor result = map(call, factors, DType::f32,
                            [&](const Scalars& y) { return y[0] * (y[1] * y[2] * call.real("alpha", 1)); });
  if (!call.has(7)) return result;
  const Tensor zero = bytes(as_scalar(call, call.input(8)));
  return quantize(result, as_scalar(call, floats(call.input(7))), zero, zero.element());
}

}  // namespace

OperatorRows quantization_rows() {
  return {
      {"QuantizeLinear", 10, quantize_linear},
      {"DequantizeLinear", 10, dequantize_linear},
      {"DynamicQuantizeLinear", 11, quantize_to_range},
      {"MatMulInteger", 10, integer_product},
      {"ConvInteger", 10, integer_convolution},
      {"QLinearMatMul", 10, quantized_product},
      {"QLinearConv", 10, quantized_convolution},
      {"com.microsoft.QuantizeLinear", 1, quantize_linear},
      {"com.microsoft.DequantizeLinear", 1, dequantize_linear},
      {"com.microsoft.QGemm", 1, quantized_general_product},
  };
}

}  // namespace vitrail::onnx
