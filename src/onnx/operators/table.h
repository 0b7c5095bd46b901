#pragma once

#include <string_view>

#include "graph/tensor.h"

namespace vitrail::onnx {

inline constexpr int newest_opset = 29;

class Call;

/// One result, or all of them. A result that the node leaves out may be absent.
using Results = std::variant<Tensor, Tensors>;

struct OperatorRow {
  std::string_view name;  ///< After its domain and a dot, unless that is the standard one.
  int since = 1;          ///< The oldest opset in which `rule` has the operator's meaning.
  std::function<Results(const Call&)> rule;
};

using OperatorRows = std::vector<OperatorRow>;

/// Null if the operator is not supported.
const OperatorRow* find_operator(std::string_view name);

OperatorRows activation_rows();
OperatorRows arithmetic_rows();
OperatorRows attention_rows();
OperatorRows convolution_rows();
OperatorRows indexing_rows();
OperatorRows normalization_rows();
OperatorRows packing_rows();
OperatorRows product_rows();
OperatorRows qlinear_rows();
OperatorRows quantization_rows();
OperatorRows reduction_rows();
OperatorRows sampling_rows();
OperatorRows shape_rows();
OperatorRows signal_rows();
OperatorRows slicing_rows();
OperatorRows source_rows();

}  // namespace vitrail::onnx
