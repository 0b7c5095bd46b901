#include "onnx/assumptions.h"

namespace vitrail::onnx {
namespace {

/// An empty dimension is never a symbol, so each symbol is one more than a non-negative number.
bool is_surely_nonnegative(const Index& index) {
  if (index.is_constant()) return index.constant_part() >= 0;
  return is_nonnegative(substitute(index, [](Variable symbol) { return Index(symbol) + 1; }));
}

}  // namespace

bool Assumptions::at_least(const Index& a, const Index& b) {
  const bool holds = example(a) >= example(b);
  const Index margin = holds ? a - b : b - a - 1;
  if (!is_surely_nonnegative(margin)) guards_.nonnegative.insert(margin);
  return holds;
}

bool Assumptions::equal(const Index& a, const Index& b) {
  if (a == b) return true;
  const Index difference = std::max(a - b, b - a);
  const int64_t value = example(difference);
  if (value == 0) {
    guards_.zero.insert(difference);
  } else if (!is_surely_nonnegative((value > 0 ? difference : 0 - difference) - 1)) {
    guards_.nonzero.insert(difference);
  }
  return value == 0;
}

int64_t Assumptions::fix(const Index& size) {
  const int64_t value = example(size);
  equal(size, value);
  return value;
}

void Assumptions::fix_argument(int position, const HostTensor& example) {
  guards_.values.emplace(position, example.clone());
}

bool Assumptions::is_empty() const {
  return guards_.zero.empty() && guards_.nonzero.empty() && guards_.nonnegative.empty() &&
         guards_.values.empty();
}

}  // namespace vitrail::onnx
