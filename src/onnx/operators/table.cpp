#include "onnx/operators/table.h"

#include <unordered_map>

namespace vitrail::onnx {

const OperatorRow* find_operator(std::string_view name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, OperatorRow> rows;
    for (const auto family :
         {activation_rows, arithmetic_rows, attention_rows, convolution_rows, indexing_rows,
          normalization_rows, packing_rows, product_rows, qlinear_rows, quantization_rows, reduction_rows,
          sampling_rows, shape_rows, signal_rows, slicing_rows, source_rows}) {
      for (const OperatorRow& row : family()) rows[row.name] = row;
    }
    return rows;
  }();
  const auto found = table.find(name);
  return found != table.end() ? &found->second : nullptr;
}

}  // namespace vitrail::onnx
