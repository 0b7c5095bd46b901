#include "compiler/kernel/kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "graph/print.h"

namespace vitrail::kernel {
namespace {

using vitrail::to_string;

std::string text_of(const Extent& extent) {
  if (extent.cases.size() < 2) return to_string(extent.size);
  return fmt::format("{} in {{{}}}", to_string(extent.size), fmt::join(extent.cases, ", "));
}

std::string text_of(const Access& access) {
  return fmt::format("%{}{}", access.value, to_string(access.indices));
}

std::string text_of(const std::vector<Scalar>& scalars) {
  std::vector<std::string> parts;
  for (const Scalar& scalar : scalars) parts.push_back(to_string(scalar));
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string text_of(const std::vector<Extent>& extents) {
  std::vector<std::string> parts;
  for (const Extent& extent : extents) parts.push_back(text_of(extent));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string text_of(const Combiner& combiner) {
  if (combiner.is_sum()) return "+=";
  return fmt::format("fold{{{} from {}}}", text_of(combiner.combine), text_of(combiner.identity));
}

class Printer {
 public:
  void block(const Block& statements) {
    indent_ += 2;
    for (const Statement& statement : statements) std::visit(*this, statement.kind);
    indent_ -= 2;
  }

  void operator()(const Loop& loop) {
    line(fmt::format("for c{} below {}", loop.counter, to_string(loop.trips)));
    block(loop.body);
  }

  void operator()(const Guard& guard) {
    line(fmt::format("if {} >= 0", to_string(guard.conditions)));
    block(guard.body);
  }

  void operator()(const Sweep& sweep) {
    line(fmt::format("sweep [{}], lanes {}", text_of(sweep.extents), sweep.lane_axis));
    stores(sweep.stores);
  }

  void operator()(const Fold& fold) {
    line(fmt::format("fold [{}], lanes {}, room {}, taps [{}] within {}: {} {}", text_of(fold.points.extents),
                     fold.points.lane_axis, to_string(fold.room), fmt::join(fold.taps, ", "),
                     to_string(fold.support), text_of(fold.combiner), text_of(fold.terms)));
    stores(fold.points.stores);
  }

  void operator()(const Pack& pack) {
    line(fmt::format("pack [{}, {}], panel {}, group {}, along i{}: {} = {}", text_of(pack.depth),
                     text_of(pack.width), pack.packing.panel, pack.packing.group, pack.read_axis,
                     text_of(pack.target), to_string(pack.source)));
  }

  void operator()(const Product& product) {
    line(fmt::format("product [{}], depths from i{}, registers {}x{} {}: {} if {} * {}, added if {}",
                     text_of(product.extents), product.first_depth_axis, product.tile.rows,
                     product.tile.vectors, product.dot.intrinsic, text_of(product.left),
                     to_string(product.left.valid), text_of(product.right), to_string(product.accumulates)));
    stores(product.stores);
    if (const std::optional<Lookahead>& ahead = product.lookahead) {
      line(fmt::format("  look {} ahead, turn {} of {}, about {} rows", to_string(ahead->distance),
                       to_string(ahead->turn), to_string(ahead->turns), ahead->typical_rows));
    }
    for (const Access& access : product.upcoming) line("  prefetch " + text_of(access));
  }

  void operator()(const Order& order) {
    line(fmt::format("order {} of {}: {} = {}", to_string(order.count), to_string(order.length),
                     text_of(order.positions), text_of(order.keys)));
  }

  void operator()(const Call& call) { line(fmt::format("call %{}", fmt::join(call.buffers, ", %"))); }

  void line(const std::string& content) { text += fmt::format("{:{}}{}\n", "", indent_, content); }

  std::string text;

 private:
  void stores(const std::vector<Store>& all) {
    for (const Store& store : all) {
      line(fmt::format("  {} {} {}", text_of(store.targets), store.combiner ? text_of(*store.combiner) : "=",
                       text_of(store.values)));
    }
  }

  int indent_ = 0;
};

}  // namespace

std::vector<Scalar> Sweep::values() const {
  std::vector<Scalar> all;
  for (const Store& store : stores) all.insert(all.end(), store.values.begin(), store.values.end());
  return all;
}

Extent Extent::of(const Index& size) {
  return {size, size.is_constant() ? std::vector{size.constant_part()} : std::vector<int64_t>()};
}

Extent operator*(const Extent& a, const Extent& b) {
  std::set<int64_t> cases;
  for (const int64_t first : a.cases) {
    for (const int64_t second : b.cases) cases.insert(first * second);
  }
  return {a.size * b.size, {cases.begin(), cases.end()}};
}

bool Extent::always_multiple_of(int64_t unit) const {
  return unit == 1 ||
         (!cases.empty() && std::ranges::all_of(cases, [&](int64_t length) { return length % unit == 0; }));
}

std::string to_string(const Kernel& kernel) {
  Printer printer;
  for (std::size_t id = 0; id < kernel.buffers.size(); ++id) {
    const Buffer& buffer = kernel.buffers[id];
    printer.line(fmt::format(
        "%{}: {}{} by {}{}", id, name_of(buffer.type), to_string(buffer.shape), to_string(buffer.strides),
        buffer.scratch_offset ? " at scratch + " + to_string(*buffer.scratch_offset) : ""));
  }
  printer.line(fmt::format("task in {}", to_string(kernel.grid)));
  printer.block(kernel.body);
  return printer.text;
}

}  // namespace vitrail::kernel
