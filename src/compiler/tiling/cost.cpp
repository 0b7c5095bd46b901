#include "compiler/tiling/cost.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace vitrail {
namespace {

constexpr double kernel_cycles = 1500;  // Handing a kernel's results to other workers.
constexpr double task_cycles = 300;
constexpr double statement_cycles = 12;
constexpr double comparison_cycles = 10;
constexpr double register_tile_steps =
    5;                                   // Starting and storing a register tile, in steps of its inner loop.
constexpr double run_start_bytes = 128;  // What is lost before the prefetcher follows a new run of addresses.
constexpr double stall_share = 0.04;  // Of the longest task: small tasks let others cover for a stalled core.
constexpr double longest_sum =
    4096;  // Terms added one after another, before rounding error calls for a split.

/// How one axis is divided: into tasks, and each task's share into a loop's iterations.
struct Division {
  int64_t size = 1;
  int64_t task_tile = 1;
  int64_t loop_tile = 1;
  double tasks = 1;
  double iterations = 1;  ///< In the average task.

  double per_task() const { return static_cast<double>(size) / tasks; }
  double per_iteration() const { return per_task() / iterations; }

  /// The sum of `cost(length)` over all the innermost tiles.
  template <class Function>
  double total(Function cost) const {
    const auto over_tiles = [](int64_t length, int64_t tile, const auto& each) {
      const int64_t whole = length / tile;
      return (static_cast<double>(whole) * each(tile)) + (length % tile > 0 ? each(length % tile) : 0);
    };
    return over_tiles(size, task_tile, [&](int64_t length) { return over_tiles(length, loop_tile, cost); });
  }

  double padded(int64_t unit) const {
    return total([unit](int64_t length) { return static_cast<double>(round_up(length, unit)); });
  }
};

class Model {
 public:
  Model(const TileGraph& group, const Tiling& tiling, const Machine& machine)
      : group_(group), loops_(tiling.loops), machine_(machine) {
    for (int axis = 0; axis < group.axes.size(); ++axis) {
      const int64_t size = group.axes[axis].size;
      axes_[axis] = {size, size, size};
    }
    for (const Cut& cut : tiling.tasks) {
      Division& axis = axes_[cut.axis];
      axis.task_tile = axis.loop_tile = std::min(cut.tile, axis.size);
      axis.tasks = static_cast<double>(ceil_div(axis.size, axis.task_tile));
      tasks_ *= axis.tasks;
      longest_task_ *= static_cast<double>(axis.task_tile) / static_cast<double>(axis.size);
      task_axes_ |= bit(cut.axis);
    }
    for (const Cut& cut : loops_) {
      Division& axis = axes_[cut.axis];
      axis.loop_tile = std::min(cut.tile, axis.task_tile);
      axis.iterations = axis.total([](int64_t) { return 1.0; }) / axis.tasks;
      loop_axes_ |= bit(cut.axis);
    }
    measure_working_sets();
    measure_skipping();
  }

  Cost cost() const {
    double work = tasks_ * task_cycles;
    double fixed = kernel_cycles;
    for (const TileGraph::Member& member : group_.members) {
      work += arithmetic_cycles(member) * live_share(member);
      if ((member.reduced & task_axes_) != 0) fixed += kernel_cycles;
    }
    for (int index = 0; index < group_.tensors.size(); ++index) work += traffic_cycles(index);
    // However small such memory is at the typical sizes, far above them it would take most of the time.
    if (std::ranges::any_of(group_.uses, [&](const TileGraph::Use& use) { return outgrows_inputs(use); })) {
      work *= 3;
      fixed += 4 * kernel_cycles;
    }
    for (const TileGraph::Member& member : group_.members) {
      if (sum_length(member) > longest_sum) work *= 2 + std::log2(sum_length(member) / longest_sum);
    }
    const double waves = std::ceil(tasks_ / machine_.workers);
    const double stalls = machine_.workers > 1 ? stall_share * longest_task_ : 0;
    return {work, fixed + (work * (std::max(waves / tasks_, longest_task_) + stalls)),
            working_sets_[loops_.empty() ? 0 : 1], tasks_};
  }

 private:
  Mask symbols_along(Mask axes) const {
    Mask symbols = 0;
    for (const int axis : Bits{axes})
      symbols |= variables_in(group_.axes[axis].extent, Variable::Kind::symbol);
    return symbols;
  }

  /// Whether a use is of main memory that grows faster than the graph's inputs, counting partial results.
  bool outgrows_inputs(const TileGraph::Use& use) const {
    const TileGraph::Tensor& tensor = group_.tensors[use.tensor];
    const Mask splits = use.writes ? group_.members[use.member].reduced & task_axes_ : 0;
    return (tensor.stored && tensor.outgrows_inputs) ||
           (splits != 0 && (symbols_along(splits) & symbols_along(use.axes)) != 0);
  }

  /// The bytes of one use, inside the loops over `cut_axes`.
  double tile_bytes(const TileGraph::Use& use, Mask cut_axes) const {
    const TileGraph::Tensor& tensor = group_.tensors[use.tensor];
    double bytes = tensor.element_bytes;
    const auto length = [&](int axis) {
      return has(cut_axes, axis) ? axes_[axis].per_iteration() : axes_[axis].per_task();
    };
    for (const int axis : Bits{use.tiled_axes}) bytes *= length(axis);
    for (const TileGraph::Use::Halo& halo : use.halos) {
      const auto all = static_cast<double>(halo.size);
      bytes *=
          has(task_axes_ | cut_axes, halo.axis) ? std::min(halo.reach.length(length(halo.axis)), all) : all;
    }
    return std::min(bytes, tensor.bytes);
  }

  Mask axes_of_loops(Mask levels) const {
    Mask axes = 0;
    for (const int level : Bits{levels}) axes |= bit(loops_[level].axis);
    return axes;
  }

  /// Entry 0 is for a whole task, and entry i for one iteration of loop i - 1.
  void measure_working_sets() {
    scopes_.resize(group_.tensors.size());
    for (std::size_t index = 0; index < scopes_.size(); ++index) {
      scopes_[index] = shared_loops(group_, loops_, group_.tensors[index].accessors());
    }
    std::vector<double> largest(scopes_.size());
    for (int level = 0; level <= loops_.size(); ++level) {
      std::ranges::fill(largest, 0);
      for (const TileGraph::Use& use : group_.uses) {
        if (level > 0 && !has(group_.members[use.member].axes, loops_[level - 1].axis)) continue;
        const Mask reused = group_.tensors[use.tensor].stored ? 0 : scopes_[use.tensor];
        const double bytes = tile_bytes(use, axes_of_loops(first_bits(level) | reused));
        const double ahead = use.streamed ? tile_bytes(use, loop_axes_) : 0;
        largest[use.tensor] =
            std::max(largest[use.tensor], std::min(bytes + ahead, group_.tensors[use.tensor].bytes));
      }
      working_sets_[level] = 0;
      for (const double bytes : largest) working_sets_[level] += bytes;
    }
  }

  /// Iterations wholly outside a reduction's support are skipped; those that straddle its edge are not.
  void measure_skipping() {
    for (const TileGraph::Member& member : group_.members) {
      const Primitive& primitive = *member.primitive;
      if (primitive.support.empty() || (member.axes & loop_axes_) == 0) continue;
      double share = primitive.density;
      Mask axes = 0;
      for (const Index& condition : primitive.support) {
        for (const int own : Bits{axes_in(condition)}) {
          const Division& axis = axes_[member.axis_of[own]];
          share += 0.5 * static_cast<double>(axis.loop_tile - 1) / static_cast<double>(axis.size);
          axes |= bit(member.axis_of[own]);
        }
      }
      live_share_ = std::min(share, 1.0);
      masked_axes_ = axes;
    }
  }

  double live_share(const TileGraph::Member& member) const {
    return is_subset(masked_axes_, member.axes) ? live_share_ : 1;
  }

  double executions(const TileGraph::Member& member) const {
    double count = tasks_;
    for (const int axis : Bits{member.axes & loop_axes_}) count *= axes_[axis].iterations;
    return count;
  }

  /// A halo counts as more points along its axis.
  Division division(const TileGraph::Member& member, int own) const {
    if (own < 0 || member.axis_of[own] < 0) return {};
    const Division& axis = axes_[member.axis_of[own]];
    if (!has(member.shifted, own)) return axis;
    const Reach& reach = member.reaches[own];
    const int64_t size = member.primitive->sizes[own];
    const int64_t overlap = reach.length(int64_t{1}) - reach.scale;
    const int64_t tile = axis.tasks > 1 ? std::min(reach.length(axis.task_tile), size) : size;
    const auto tasks = static_cast<int64_t>(axis.tasks);
    return {std::clamp(size + ((tasks - 1) * overlap), tile, tile * tasks), tile, tile, axis.tasks};
  }

  /// The points along the member's other axes, counting those that several tasks repeat.
  double repeats(const TileGraph::Member& member, Mask own_axes_left_out) const {
    double count = 1;
    for (int own = 0; own < member.axis_of.size(); ++own) {
      if (!has(own_axes_left_out, own))
        count *= static_cast<double>(has(member.shifted, own) ? division(member, own).size
                                                              : member.primitive->sizes[own]);
    }
    for (const int axis : Bits{task_axes_ & ~member.axes}) count *= axes_[axis].tasks;
    return count;
  }

  /// Rows that the register tiles cost, for each row that they compute.
  double row_padding(const TileGraph::Member& member, const ProductForm& form) const {
    const int64_t height = form.tile.rows;
    // A short last tile waits on loads and latency, and is no quicker than half a full one.
    const auto padded = [&](int64_t length) {
      const int64_t rest = length % height;
      return static_cast<double>(length - rest + (rest > 0 ? std::max(rest + 1, height / 2) : 0));
    };
    const Division inner = division(member, form.inner_row_axis());
    int64_t outer = 1;
    for (const int own : Bits{form.row_axes & ~bit(form.inner_row_axis())})
      outer *= division(member, own).loop_tile;
    const double apart = inner.total(padded);
    const double together =
        inner.total([&](int64_t length) { return padded(length * outer); }) / static_cast<double>(outer);
    // Rows that are not evenly spaced have their addresses worked out one by one.
    const double addressing = inner.loop_tile < inner.size ? 1.02 : 1;
    return std::min(apart, together * addressing) / static_cast<double>(inner.size);
  }

  double product_cycles(const TileGraph::Member& member, const ProductForm& form) const {
    const Division columns = division(member, form.column_axis);
    const double vectors = columns.padded(machine_.lanes()) / machine_.lanes();
    double steps = division(member, form.depth_order.back()).padded(form.dot.group) / form.dot.group;
    double blocks = 1;
    for (const int own : form.depth_order) {
      const Division depth = division(member, own);
      if (own != form.depth_order.back()) steps *= static_cast<double>(depth.size);
      blocks *= depth.tasks * depth.iterations;
    }
    const double panel_bytes = columns.per_iteration() * steps / blocks * 4;
    const double streaming =
        machine_.vector_bytes * beyond_second_level(1.1 * panel_bytes) / static_cast<double>(form.tile.rows);
    return repeats(member, bit(form.column_axis) | form.depth_axes) * row_padding(member, form) * vectors *
           (steps + (blocks * register_tile_steps)) * ((1.0 / machine_.fma_units) + streaming);
  }

  double arithmetic_cycles(const TileGraph::Member& member) const {
    const Primitive& primitive = *member.primitive;
    const double starts = executions(member) * statement_cycles;
    if (primitive.product) return starts + product_cycles(member, *primitive.product);

    const int lanes = machine_.lanes();
    const Division along = division(member, primitive.lane_axis);
    double rows = repeats(member, bit(primitive.lane_axis));
    double vector_cycles = primitive.vector_cycles;
    if (primitive.kind == Primitive::Kind::scatter) {
      rows = rows / static_cast<double>(primitive.sizes[0]);
    } else if (primitive.kind == Primitive::Kind::sort) {
      const auto kept = static_cast<double>(primitive.sizes[primitive.compute.rank - 1]);
      return starts +
             (repeats(member, bit(primitive.compute.rank - 1)) * comparison_cycles * std::log2(kept + 1));
    } else if (primitive.transposes()) {
      const Division across = division(member, primitive.compute.rank - 1);
      rows *= across.padded(lanes) / static_cast<double>(across.size);
      vector_cycles += 1;
    }
    double row_cycles = primitive.lane_axis >= primitive.compute.rank ? 10 : 2;
    if (primitive.folds_window) row_cycles = 0.2;
    return starts + (rows * ((along.padded(lanes) / lanes * vector_cycles) +
                             (along.tasks * along.iterations * row_cycles)));
  }

  /// The longest chain of additions into one accumulator, if a split could shorten it.
  double sum_length(const TileGraph::Member& member) const {
    if (member.primitive->kind != Primitive::Kind::sweep) return 0;
    double rows = 1;
    double along_lanes = 0;
    for (const int axis : Bits{member.reduced}) {
      if (axis == member.lane_axis()) {
        along_lanes = axes_[axis].per_iteration() / machine_.lanes();
        rows *= axes_[axis].iterations;
      } else {
        rows *= axes_[axis].per_task();
      }
    }
    return rows + along_lanes;
  }

  /// Replacement is not perfect, so misses begin well before a cache is full.
  static double miss_rate(double working_set, const MemoryLevel& cache) {
    return std::clamp(((working_set / static_cast<double>(cache.bytes)) - 0.55) * 2, 0.0, 1.0);
  }

  /// Cycles for each byte that the levels past the second add.
  double beyond_second_level(double working_set) const {
    double cycles = 0;
    for (std::size_t level = 1; level < machine_.caches.size(); ++level) {
      const bool last = level + 1 == machine_.caches.size();
      cycles += miss_rate(working_set, machine_.caches[level]) /
                (last ? machine_.memory_bytes_per_cycle : machine_.caches[level + 1].bytes_per_cycle);
    }
    return cycles;
  }

  double reuse_cycles(double working_set, bool hidden_behind_arithmetic) const {
    const double second = hidden_behind_arithmetic ? 0
                                                   : miss_rate(working_set, machine_.caches[0]) /
                                                         machine_.caches[1].bytes_per_cycle;
    return second + beyond_second_level(working_set);
  }

  /// Cycles for each byte that a task first brings from, or leaves for, other kernels.
  double first_touch_cycles(const TileGraph::Use& use) const {
    const TileGraph::Tensor& tensor = group_.tensors[use.tensor];
    // Other kernels ran in between, so it is past the second level however small it is.
    const double distance = (1.1 * static_cast<double>(machine_.caches[1].bytes)) + (2 * tensor.bytes);
    if (use.streamed) return beyond_second_level(distance);
    const double run = tensor.element_bytes * (use.unit_axis < 0 ? 1 : axes_[use.unit_axis].per_iteration());
    const bool whole_rows = use.unit_axis < 0 || axes_[use.unit_axis].loop_tile == axes_[use.unit_axis].size;
    return beyond_second_level(distance) * (use.writes ? 1.5 : 1) *
           (whole_rows ? 1 : 1 + (run_start_bytes / run));
  }

  /// The product's arithmetic hides most of the wait for each tile but a worker's first.
  double streaming_cycles(const TileGraph::Use& use, double bytes) const {
    constexpr double hidden_share = 0.8;
    const TileGraph::Tensor& tensor = group_.tensors[use.tensor];
    const double warm = first_touch_cycles(use);
    const double cold = std::max(warm, beyond_second_level(tensor.reuse_bytes / machine_.workers));
    // Workers run side by side, so one's read of a constant is too late to bring it nearer for another.
    const double cold_bytes = std::min(bytes, tensor.bytes * machine_.workers);
    const double all = (cold_bytes * cold) + ((bytes - cold_bytes) * warm);
    const double exposed =
        std::min(all, tile_bytes(use, loop_axes_) * std::min<double>(tasks_, machine_.workers) * cold);
    return all - (hidden_share * std::min(all - exposed, arithmetic_cycles(group_.members[use.member])));
  }

  double traffic_cycles(int index) const {
    const TileGraph::Tensor& tensor = group_.tensors[index];
    double cycles = 0;
    double fetched = 0;
    for (const TileGraph::Use& use : group_.uses) {
      if (use.tensor != index) continue;
      const TileGraph::Member& member = group_.members[use.member];
      const bool hidden = member.primitive->product.has_value();
      double bytes = executions(member) * tile_bytes(use, loop_axes_);
      // A loop that the tensor does not depend on comes back to the same data in each iteration.
      for (int level = static_cast<int>(loops_.size()) - 1; level >= 0; --level) {
        const int axis = loops_[level].axis;
        if (!has(member.axes & ~use.axes, axis)) continue;
        const double once = bytes / axes_[axis].iterations;
        cycles += (bytes - once) * live_share(member) * reuse_cycles(working_sets_[level + 1], hidden) *
                  (use.writes ? 1.5 : 1);
        bytes = once;
      }
      const double fresh = tensor.stored ? std::max(bytes - fetched, 0.0) : 0;
      fetched += fresh;
      if (fresh > 0) cycles += use.streamed ? streaming_cycles(use, fresh) : fresh * first_touch_cycles(use);
      cycles += (bytes - fresh) * live_share(member) *
                reuse_cycles(working_sets_[std::bit_width(scopes_[index])], hidden);
      // Partial results are read again to be combined. The price also stands for the memory that they take.
      if (use.writes && (member.reduced & task_axes_) != 0)
        cycles += 3 * bytes / machine_.memory_bytes_per_cycle;
    }
    return cycles;
  }

  const TileGraph& group_;
  const std::vector<Cut>& loops_;
  const Machine& machine_;
  std::array<Division, max_group_axes> axes_;
  std::array<double, max_group_axes + 1> working_sets_{};
  std::vector<Mask> scopes_;  ///< For each tensor, the loops that enclose all its uses.
  Mask task_axes_ = 0;
  Mask loop_axes_ = 0;
  Mask masked_axes_ = 0;
  double tasks_ = 1;
  double longest_task_ = 1;  ///< As a share of the work.
  double live_share_ = 1;
};

}  // namespace

Cost model_cost(const TileGraph& group, const Tiling& tiling, const Machine& machine) {
  return Model(group, tiling, machine).cost();
}

}  // namespace vitrail
