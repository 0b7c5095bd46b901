#include "compiler/kernel/collapse.h"

#include <algorithm>

#include "graph/rewrite.h"

namespace vitrail::kernel {
namespace {

class Collapser {
 public:
  Collapser(const Kernel& kernel, const std::vector<Store>& stores,
            const std::vector<Access>& operands = {}) {
    std::vector<Scalar> all;
    for (const Access& access : operands) all.push_back(Scalar::load(access, DType::f32));
    for (const Store& store : stores) {
      all.insert(all.end(), store.targets.begin(), store.targets.end());
      all.insert(all.end(), store.values.begin(), store.values.end());
    }
    for (const Index& index : loose_indices(all)) pinned_ |= axes_in(index);
    for (const Scalar& load : loads_in(all)) offsets_.push_back(kernel.offset_of(load.access()));
  }

  /// Works on the axes from `first` to `last`.
  void collapse(std::vector<Extent>& extents, int first, int last) const {
    int inner = last;
    for (int outer = last - 1; outer >= first; --outer) {
      if (extents[outer].size == 1) continue;
      if (continues(outer, inner, extents[inner].size)) {
        extents[inner] = extents[outer] * extents[inner];
        extents[outer] = Extent::of(1);
      } else {
        inner = outer;
      }
    }
  }

 private:
  bool continues(int outer, int inner, const Index& length) const {
    return (pinned_ & (bit(outer) | bit(inner))) == 0 &&
           std::ranges::all_of(offsets_, [&](const Index& offset) {
             const std::optional<Index> step = stride_along(offset, inner);
             return step && stride_along(offset, outer) == *step * length;
           });
  }

  Mask pinned_ = 0;  ///< Axes whose values matter, and not only their offsets.
  std::vector<Index> offsets_;
};

void collapse_in(const Kernel& kernel, Block& block, int lanes) {
  for (Statement& statement : block) {
    if (auto* loop = std::get_if<Loop>(&statement.kind)) collapse_in(kernel, loop->body, lanes);
    if (auto* guard = std::get_if<Guard>(&statement.kind)) collapse_in(kernel, guard->body, lanes);
    if (auto* product = std::get_if<Product>(&statement.kind)) {
      const Collapser collapser(kernel, product->stores, {product->left, product->right});
      collapser.collapse(product->extents, 1, product->first_depth_axis - 1);
      collapser.collapse(product->extents, product->first_depth_axis,
                         static_cast<int>(product->extents.size()) - 1);
    }
    if (auto* sweep = std::get_if<Sweep>(&statement.kind); sweep != nullptr && sweep->lane_axis > 0) {
      // Long rows gain nothing, and a reduction's rows keep its chains of additions short.
      const std::vector<int64_t>& lengths = sweep->extents[sweep->lane_axis].cases;
      const bool reduces =
          std::ranges::any_of(sweep->stores, [](const Store& store) { return store.combiner.has_value(); });
      if (!reduces && !lengths.empty() && lengths.back() < 4 * lanes)
        Collapser(kernel, sweep->stores).collapse(sweep->extents, 0, sweep->lane_axis);
    }
  }
}

}  // namespace

void collapse_axes(Kernel& kernel, int lanes) { collapse_in(kernel, kernel.body, lanes); }

}  // namespace vitrail::kernel
