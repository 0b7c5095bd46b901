#pragma once

#include "onnx/guards.h"

namespace vitrail::onnx {

/// Answers questions about symbolic sizes. Where the form of the sizes does not settle one, the example's
/// sizes do, and a guard keeps the answer true.
class Assumptions {
 public:
  explicit Assumptions(std::vector<int64_t> example_sizes) : example_sizes_(std::move(example_sizes)) {}

  bool at_least(const Index& a, const Index& b);
  bool equal(const Index& a, const Index& b);
  /// One of the operands; `a` if they are equal.
  Index min(const Index& a, const Index& b) { return at_least(b, a) ? a : b; }
  Index max(const Index& a, const Index& b) { return at_least(a, b) ? a : b; }
  /// Gives up every value but the example's.
  int64_t fix(const Index& size);
  /// Gives up every value of an argument but the example's.
  void fix_argument(int position, const HostTensor& example);

  /// These assume nothing.
  int64_t example(const Index& size) const { return evaluate(size, {.symbols = example_sizes_}); }
  const std::vector<int64_t>& example_sizes() const { return example_sizes_; }
  bool is_empty() const;
  /// Without the arguments' types.
  const Guards& guards() const { return guards_; }

 private:
  std::vector<int64_t> example_sizes_;
  Guards guards_;
};

}  // namespace vitrail::onnx
