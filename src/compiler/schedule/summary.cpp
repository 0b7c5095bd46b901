#include "compiler/schedule/summary.h"

#include <fmt/format.h>

#include <array>

namespace vitrail {
namespace {

char letter_of(int axis) { return static_cast<char>(axis < 26 ? 'a' + axis : 'A' + axis - 26); }

}  // namespace

KernelSummary summary_of(const TileGraph& group, const Tiling& tiling, const Machine& /*machine*/) {
  static constexpr std::array kinds{"", "sweep", "pack", "product", "scatter", "scan", "sort"};
  std::vector<std::string> members;
  for (const TileGraph::Member& member : group.members) {
    const Primitive& primitive = *member.primitive;
    std::vector<std::string> axes;
    for (const int axis : member.axis_of) {
      if (axis >= 0)
        axes.push_back(fmt::format("{}{}", has(member.reduced, axis) ? "+" : "", letter_of(axis)));
    }
    const bool folds = primitive.kind == Primitive::Kind::sweep && primitive.reduces();
    members.push_back(fmt::format("{}({}){}",
                                  folds ? "fold" : kinds.at(static_cast<std::size_t>(primitive.kind)),
                                  fmt::join(axes, ""), member.escapes ? "!" : ""));
  }
  std::vector<std::string> axes;
  for (int axis = 0; axis < group.axes.size(); ++axis) {
    std::string text = fmt::format("{}={}", letter_of(axis), to_string(group.axes[axis].extent));
    for (const Cut& cut : tiling.tasks) text += cut.axis == axis ? fmt::format("|{}", cut.tile) : "";
    for (const Cut& cut : tiling.loops) text += cut.axis == axis ? fmt::format("/{}", cut.tile) : "";
    axes.push_back(std::move(text));
  }
  return {fmt::format("{}\n{}", fmt::join(axes, " "), fmt::join(members, " "))};
}

}  // namespace vitrail
