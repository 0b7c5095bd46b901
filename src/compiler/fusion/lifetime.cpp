#include "compiler/fusion/lifetime.h"

#include <algorithm>
#include <set>

#include "compiler/simplify/recompute.h"

namespace vitrail {
namespace {

// Every layer's wait between phases overlaps with all the others'. Shorter waits come one at a time.
constexpr double most_bytes_between_phases = 16 << 10;
constexpr double most_bytes_within_a_phase = 32 << 20;

/// The bytes that are alive in the gap between two parts of a group once they run together, less those
/// before.
double growth_in_gap(const PrimitiveGraph& source, std::span<const int> early, std::span<const int> late) {
  const auto in = [](std::span<const int> part, int node) { return std::ranges::binary_search(part, node); };
  const auto producer = [&](ValueId value) { return source.graph.producer_index(value); };
  const auto is_temporary = [&](ValueId value) {
    return source.producer(value).kind != Primitive::Kind::input && !source.producer(value).is_constant;
  };
  // The group runs as soon as it can: at the early part, unless the late part needs something from the gap.
  const bool waits = std::ranges::any_of(late, [&](int node) {
    return std::ranges::any_of(source.primitives[node].operands, [&](ValueId value) {
      return is_temporary(value) && producer(value) > early.back() && !in(late, producer(value));
    });
  });
  const std::span<const int> moved = waits ? early : late;

  double results = 0;
  std::set<ValueId> affected;
  for (const int node : moved) {
    for (const ValueId value : source.graph.nodes()[node].results) {
      if (!std::ranges::all_of(source.users[value], [&](int user) { return in(moved, user); }))
        results += source.bytes[value];
    }
    for (const ValueId value : source.primitives[node].operands) {
      // An operand that others read later lives through the gap whatever happens here.
      const auto leaves_it_free = [&](int user) {
        return waits ? user < late.front() : user <= early.back() || in(late, user);
      };
      if (is_temporary(value) && !in(moved, producer(value)) &&
          std::ranges::all_of(source.users[value], leaves_it_free))
        affected.insert(value);
    }
  }
  double operands = 0;
  for (const ValueId value : affected) operands += source.bytes[value];
  return waits ? operands - results : results - operands;
}

}  // namespace

bool holds_more_memory(const PrimitiveGraph& source, const Group& merged) {
  for (std::size_t split = 1; split < merged.size(); ++split) {
    const int distance = merged[split] - merged[split - 1];
    if (distance == 1) continue;
    const double growth =
        growth_in_gap(source, std::span(merged).first(split), std::span(merged).subspan(split));
    if (growth > (distance > phase_distance ? most_bytes_between_phases : most_bytes_within_a_phase))
      return true;
  }
  return false;
}

}  // namespace vitrail
