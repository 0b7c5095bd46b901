#include "onnx/guards.h"

#include <algorithm>
#include <array>

#include "support/error.h"

namespace vitrail::onnx {
namespace {

constexpr int64_t unbound = -1;

/// Gives values to the symbols that are still unbound.
bool fits(const HostTensor& argument, const TensorType& type, std::span<int64_t> sizes) {
  const auto matches = [&](const Index& expected, int64_t size) {
    const std::optional<int> symbol = expected.as_variable(Variable::Kind::symbol);
    if (!symbol) return expected == size;
    if (sizes[*symbol] == unbound) sizes[*symbol] = size;
    return size > 0 && sizes[*symbol] == size;
  };
  return argument.type() == type.element && argument.shape().size() == type.shape.size() &&
         std::equal(type.shape.begin(), type.shape.end(), argument.shape().begin(), matches);
}

}  // namespace

bool Guards::accept(std::span<const HostTensor> arguments) const {
  if (arguments.size() != types.size()) return false;
  std::array<int64_t, max_symbols> sizes{};
  sizes.fill(unbound);
  for (std::size_t position = 0; position < types.size(); ++position) {
    if (!fits(arguments[position], types[position], sizes)) return false;
  }
  for (const auto& [position, expected] : values) {
    if (!std::ranges::equal(arguments[position].bytes(), expected.bytes())) return false;
  }
  const auto value = [&](const Index& index) { return evaluate(index, {.symbols = sizes}); };
  try {
    return std::ranges::all_of(zero, [&](const Index& index) { return value(index) == 0; }) &&
           std::ranges::all_of(nonzero, [&](const Index& index) { return value(index) != 0; }) &&
           std::ranges::all_of(nonnegative, [&](const Index& index) { return value(index) >= 0; });
  } catch (const UserError&) {
    return false;  // A size overflows, which an import for these arguments will report.
  }
}

}  // namespace vitrail::onnx
