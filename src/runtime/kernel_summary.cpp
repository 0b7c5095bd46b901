#include "runtime/kernel_summary.h"

#include <fmt/format.h>

#include <algorithm>

namespace vitrail {
namespace {

double volume(const Shape& shape, std::span<const int64_t> sizes) {
  double count = 1;
  for (const Index& size : shape) count *= static_cast<double>(evaluate(size, {.symbols = sizes}));
  return count;
}

std::string tile_text(char mark, int64_t tile) { return tile == 0 ? "" : fmt::format("{}{}", mark, tile); }

}  // namespace

std::string to_string(const KernelSummary& summary) {
  std::vector<std::string> axes;
  for (const KernelSummary::Axis& axis : summary.axes) {
    axes.push_back(fmt::format("{}={}{}{}", axis.name, to_string(axis.extent), tile_text('|', axis.task_tile),
                               tile_text('/', axis.loop_tile)));
  }
  std::vector<std::string> members;
  for (const KernelSummary::Member& member : summary.members) {
    const bool escapes = std::ranges::any_of(summary.tensors, [&](const KernelSummary::Tensor& tensor) {
      return tensor.producer == std::ssize(members) && tensor.place == KernelSummary::Place::memory;
    });
    members.push_back(fmt::format("{}({}){}", member.kind, member.axes, escapes ? "!" : ""));
  }
  return fmt::format("{}\n{}", fmt::join(axes, " "), fmt::join(members, " "));
}

double operation_count(const KernelSummary& summary, std::span<const int64_t> sizes) {
  double count = 0;
  for (const KernelSummary::Member& member : summary.members)
    count += member.operations_per_point * volume(member.extents, sizes);
  return count;
}

double memory_traffic(const KernelSummary& summary, std::span<const int64_t> sizes) {
  double bytes = 0;
  for (const KernelSummary::Tensor& tensor : summary.tensors) {
    if (tensor.place != KernelSummary::Place::memory) continue;
    double elements = volume(tensor.buffer.shape, sizes);
    if (tensor.producer < 0) {
      // A slice or a lookup reads only part of its operand.
      double reads = 0;
      for (const int reader : tensor.readers) reads += volume(summary.members[reader].extents, sizes);
      elements = std::min(elements, reads);
    }
    bytes += elements * size_of(tensor.buffer.element);
  }
  return bytes;
}

}  // namespace vitrail
