#include "compiler/tiling/construct.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "compiler/tiling/cost.h"

namespace vitrail {
namespace {

/// The choices that fix the shape of the loop nest. Sizes are then grown within it.
struct Skeleton {
  Mask split = 0;  ///< Reduced axes that tasks cut.
  int strip = -1;  ///< The axis of the innermost loop, whose tile is to stay in the first cache level.
};

/// One size that is being grown.
struct Dial {
  enum class Role : std::uint8_t { task, block, strip };
  int axis = -1;
  Role role = Role::task;
  std::vector<int64_t> sizes;  ///< Ascending.
};

std::vector<int64_t> sorted_and_distinct(std::vector<int64_t> sizes) {
  std::ranges::sort(sizes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

/// Lanes and register rows may pull different ways, so the model gets to weigh each and both.
std::vector<int64_t> aligned_steps(const TileGraph::Axis& axis) {
  std::vector<int64_t> steps{std::lcm(axis.alignment, std::lcm(axis.lanes, axis.rows))};
  for (const int64_t unit : {axis.lanes, axis.rows}) {
    if (unit > 1) steps.push_back(std::lcm(axis.alignment, unit));
  }
  return sorted_and_distinct(std::move(steps));
}

/// Aligned sizes that cut an axis into nearly equal parts.
std::vector<int64_t> even_sizes(const TileGraph::Axis& axis, int workers, int64_t smallest) {
  std::vector<int64_t> sizes;
  for (const int64_t step : aligned_steps(axis)) {
    const auto add = [&](int64_t parts) {
      sizes.push_back(round_up(std::max(ceil_div(axis.size, parts), smallest), step));
    };
    for (int64_t parts = 1; parts < 2 * ceil_div(axis.size, step); parts *= 2) {
      add(parts);
      add(parts * 3);
      if (parts < 8) add(parts * workers);
      if (parts == 2) add(10);
    }
  }
  return sorted_and_distinct(std::move(sizes));
}

std::vector<int64_t> strip_sizes(const TileGraph::Axis& axis, int lanes) {
  std::vector<int64_t> sizes;
  std::vector<int64_t> steps = aligned_steps(axis);
  steps.push_back(std::lcm(steps.front(), int64_t{lanes}));
  for (const int64_t step : steps) {
    for (int64_t size = step; size < axis.size && size <= 256 * step; size *= 2) sizes.push_back(size);
  }
  sizes.push_back(round_up(axis.size, steps.front()));
  return sorted_and_distinct(std::move(sizes));
}

double point_count(const Primitive& primitive) {
  return std::accumulate(primitive.sizes.begin(), primitive.sizes.end(), 1.0, std::multiplies());
}

/// An axis is left whole if every member that has it fits easily in the first cache level.
bool is_worth_cutting(const TileGraph& group, int axis, const Machine& machine) {
  constexpr int64_t most_taps = 7;
  double points = 0;
  bool only_taps = group.axes[axis].extent.is_constant() && group.axes[axis].size <= most_taps;
  for (const int m : Bits{group.axes[axis].members}) {
    const TileGraph::Member& member = group.members[m];
    points = std::max(points, point_count(*member.primitive));
    only_taps &= member.primitive->product && has(member.reduced, axis);
  }
  if (only_taps) return false;
  return !group.axes[axis].extent.is_constant() || 16 * points > static_cast<double>(machine.caches[0].bytes);
}

/// Packed operands from main memory go by a few columns at a time, so that the next few can be on their way.
Mask streamed_columns(const TileGraph& group) {
  Mask axes = 0;
  for (const TileGraph::Use& use : group.uses) {
    const TileGraph::Member& member = group.members[use.member];
    if (use.streamed) axes |= bit(member.axis_of[member.primitive->product->column_axis]);
  }
  return axes;
}

/// The least tile of a dynamic axis. A product's dynamic depth goes by long blocks, which keeps the chain of
/// block sums short. Its first dynamic axis supplies the length, or the blocks' sizes would multiply.
int64_t least_dynamic_tile(const TileGraph& group, int axis) {
  constexpr int64_t long_block = 1024;
  int64_t least = 1;
  for (const TileGraph::Member& member : group.members) {
    if (!member.primitive->product || !has(member.reduced, axis)) continue;
    int64_t tile = long_block;
    for (const int other : Bits{member.reduced & ~bit(axis)}) {
      const bool is_earlier = other < axis && !group.axes[other].extent.is_constant();
      tile = is_earlier ? 1 : ceil_div(tile, group.axes[other].size);
    }
    least = std::max(least, tile);
  }
  return least;
}

class Grower {
 public:
  Grower(const TileGraph& group, const Skeleton& skeleton, const Machine& machine)
      : group_(group), machine_(machine) {
    for (int index = 0; index < group.axes.size(); ++index) {
      const TileGraph::Axis& axis = group.axes[index];
      if (!is_worth_cutting(group, index, machine)) continue;
      const bool splits = has(skeleton.split, index);
      if (axis.parallel && (!axis.reduced || splits)) {
        // A split must shrink what is left to combine, or combining would never end.
        dials_.push_back({index, Dial::Role::task, even_sizes(axis, machine.workers, splits ? 2 : 1)});
      }
      // Partial results want few tasks, so a split axis is blocked for the cache inside each.
      const bool blocks = axis.reduced || !axis.parallel || has(streamed_columns(group), index);
      if (axis.sequential && blocks && index != skeleton.strip) {
        dials_.push_back({index, Dial::Role::block, even_sizes(axis, 1, 1)});
      }
    }
    if (skeleton.strip >= 0) {
      dials_.push_back(
          {skeleton.strip, Dial::Role::strip, strip_sizes(group.axes[skeleton.strip], machine.lanes())});
    }
    setting_.assign(dials_.size(), 0);
    cost_ = evaluate(setting_);
  }

  /// Roller's rule. It stops when no axis saves work, or when larger tiles would leave workers idle.
  void grow() {
    while (true) {
      std::optional<std::pair<Setting, Cost>> best;
      double best_score = 0;
      for (int dial = 0; dial < dials_.size(); ++dial) {
        Setting next = doubled(dial);
        if (next == setting_) continue;
        const Cost cost = evaluate(next);
        const double score = (cost_.work - cost.work) / std::max(cost.footprint - cost_.footprint, 1.0);
        const bool starves = cost.tasks < cost_.tasks && cost.tasks < machine_.workers;
        if (score > best_score && !starves) {
          best_score = score;
          best.emplace(std::move(next), cost);
        }
      }
      if (!best) return;
      std::tie(setting_, cost_) = *best;
    }
  }

  /// Tries nearby sizes against the whole model, which counts idle workers too.
  void refine() {
    for (bool improved = true; improved;) {
      improved = false;
      for (int dial = 0; dial < dials_.size(); ++dial) {
        for (const int change : {1, -1, 2, -2, 3, -3, to_whole_axis})
          improved |= try_setting(moved(setting_, dial, change));
      }
      if (improved) continue;
      // Trading one axis for another keeps the footprint and the number of tasks.
      for (int up = 0; up < dials_.size(); ++up) {
        for (int down = 0; down < dials_.size(); ++down) {
          if (up == down) continue;
          for (const auto& [rise, fall] : {std::pair{1, 1}, {2, 2}, {to_whole_axis, 2}}) {
            if (moved(setting_, up, 1) == setting_) break;
            improved |= try_setting(moved(moved(setting_, up, rise), down, -fall));
          }
        }
      }
    }
  }

  double cycles() const { return cost_.cycles; }

  Tiling result() {
    evaluate(setting_);
    tiling_.cycles = cost_.cycles;
    return tiling_;
  }

 private:
  using Setting = std::vector<int>;
  static constexpr int to_whole_axis = 1000;  ///< A move past the end of any dial.

  Setting moved(const Setting& setting, int dial, int change) const {
    Setting next = setting;
    next[dial] = std::clamp(setting[dial] + change, 0, static_cast<int>(dials_[dial].sizes.size()) - 1);
    // A block is at most its task's tile. One that is the whole of that tile stays so.
    for (std::size_t block = 1; block < dials_.size(); ++block) {
      if (dials_[block].role != Dial::Role::block || dials_[block - 1].axis != dials_[block].axis) continue;
      const auto covering = [&](const Setting& given) {
        const std::vector<int64_t>& sizes = dials_[block].sizes;
        return static_cast<int>(
            std::lower_bound(sizes.begin(), sizes.end() - 1, dials_[block - 1].sizes[given[block - 1]]) -
            sizes.begin());
      };
      const bool stays_whole = block != dial && setting[block] >= covering(setting);
      next[block] = stays_whole ? covering(next) : std::min(next[block], covering(next));
    }
    return next;
  }

  Setting doubled(int dial) const {
    const std::vector<int64_t>& sizes = dials_[dial].sizes;
    const auto next = std::ranges::lower_bound(sizes, ceil_div(sizes[setting_[dial]] * 7, 4));
    return moved(setting_, dial, static_cast<int>(next - sizes.begin()) - setting_[dial]);
  }

  bool try_setting(const Setting& setting) {
    if (setting == setting_) return false;
    const Cost cost = evaluate(setting);
    if (cost.cycles >= cost_.cycles * 0.9999) return false;
    setting_ = setting;
    cost_ = cost;
    return true;
  }

  Cost evaluate(const Setting& setting) {
    tiling_.tasks.clear();
    tiling_.loops.clear();
    for (std::size_t index = 0; index < dials_.size(); ++index) {
      const Dial& dial = dials_[index];
      const TileGraph::Axis& axis = group_.axes[dial.axis];
      Cut cut{dial.axis, dial.sizes[setting[index]]};
      const auto outer = std::ranges::find(tiling_.tasks, cut.axis, &Cut::axis);
      const bool whole =
          cut.tile >= std::min(axis.size, outer == tiling_.tasks.end() ? axis.size : outer->tile);
      // A dynamic size may turn out far above the typical one, so it is cut even where one tile would do.
      const bool grows = !axis.extent.is_constant() && outer == tiling_.tasks.end();
      if (whole && !grows) continue;
      if (whole)
        cut.tile = round_up(std::max(cut.tile, least_dynamic_tile(group_, dial.axis)), axis.alignment);
      (dial.role == Dial::Role::task ? tiling_.tasks : tiling_.loops).push_back(cut);
    }
    return model_cost(group_, tiling_, machine_);
  }

  const TileGraph& group_;
  const Machine& machine_;
  std::vector<Dial> dials_;
  Setting setting_;
  Cost cost_;
  Tiling tiling_;
};

/// The innermost row axis of a product that is long enough to cut, or else the longest.
int strip_axis(const TileGraph::Member& member) {
  constexpr int64_t long_enough = 48;
  int chosen = -1;
  for (const int own : Bits{member.primitive->product->row_axes}) {
    if (chosen < 0 ||
        member.primitive->sizes[own] >= std::min(long_enough, member.primitive->sizes[chosen] + 1))
      chosen = own;
  }
  return chosen < 0 ? -1 : member.axis_of[chosen];
}

/// Products are cut into strips of rows. Other groups take the outer axis of their largest member.
Mask strip_axes(const TileGraph& group) {
  Mask rows = 0;
  Mask outer = 0;
  double most_points = 0;
  for (const TileGraph::Member& member : group.members) {
    const Primitive& primitive = *member.primitive;
    if (primitive.product) rows |= bit(strip_axis(member));
    const double points = point_count(primitive);
    if (points <= most_points) continue;
    most_points = points;
    outer = bit(member.lane_axis());
    int64_t longest = 1;
    for (const int axis : Bits{member.axes & ~bit(member.lane_axis())}) {
      if (group.axes[axis].sequential && group.axes[axis].size > longest) {
        longest = group.axes[axis].size;
        outer = bit(axis);
      }
    }
  }
  Mask usable = 0;
  for (const int axis : Bits{rows != 0 ? rows : outer}) usable |= group.axes[axis].sequential ? bit(axis) : 0;
  return group.members.size() > 1 ? usable : 0;
}

std::vector<Skeleton> skeletons(const TileGraph& group) {
  Mask splittable = 0;
  Mask cheap = 0;  // Splitting a product's depth multiplies a large result; splitting another sum does not.
  for (int axis = 0; axis < group.axes.size(); ++axis)
    splittable |= group.axes[axis].parallel && group.axes[axis].reduced ? bit(axis) : 0;
  cheap = splittable;
  for (const TileGraph::Member& member : group.members)
    cheap &= member.primitive->product ? ~member.reduced : ~Mask{0};

  std::vector<Skeleton> all;
  const Mask strips = strip_axes(group);
  for (const int64_t split :
       sorted_and_distinct({0, static_cast<int64_t>(cheap), static_cast<int64_t>(splittable)})) {
    if (strips == 0) all.push_back({static_cast<Mask>(split), -1});
    for (const int strip : Bits{strips}) all.push_back({static_cast<Mask>(split), strip});
  }
  return all;
}

}  // namespace

Tiling construct_tiling(const TileGraph& group, const Machine& machine) {
  Tiling best{.cycles = std::numeric_limits<double>::infinity()};
  for (const Skeleton& skeleton : skeletons(group)) {
    Grower grower(group, skeleton, machine);
    grower.grow();
    if (grower.cycles() > 1.6 * best.cycles) continue;
    grower.refine();
    if (grower.cycles() < best.cycles) best = grower.result();
  }
  return best;
}

Tiling fixed_tiling(const TileGraph& group, const Machine& machine) {
  constexpr int64_t tile = 64;
  Tiling tiling;
  for (int index = 0; index < group.axes.size(); ++index) {
    const TileGraph::Axis& axis = group.axes[index];
    if (axis.parallel && !axis.reduced)
      tiling.tasks.push_back({index, axis.size <= tile && axis.lanes * axis.rows * axis.alignment == 1
                                         ? 1
                                         : round_up(tile, axis.alignment)});
  }
  tiling.cycles = model_cost(group, tiling, machine).cycles;
  return tiling;
}

}  // namespace vitrail
