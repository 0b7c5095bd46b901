#include "compiler/fusion/fuse.h"

#include <algorithm>
#include <unordered_set>

#include "compiler/fusion/lifetime.h"
#include "compiler/fusion/partition.h"
#include "compiler/fusion/propagate.h"
#include "compiler/tiling/construct.h"

namespace vitrail {
namespace {

/// A value with more readers than this is a shared parameter, not an edge worth keeping in cache.
constexpr std::size_t most_readers = 12;

class Fuser {
 public:
  Fuser(const PrimitiveGraph& source, Tiler& tiler) : source_(source), tiler_(tiler), partition_(source) {}

  /// The whole edge is tried first, since only then does the value leave main memory.
  bool fuse_with_readers(ValueId value) {
    const int producer = source_.graph.producer_index(value);
    if (source_.primitives[producer].kind == Primitive::Kind::input) return false;
    std::vector<int> all = source_.users[value];
    all.push_back(producer);
    if (try_merge(all)) return true;
    bool changed = false;
    for (const int reader : source_.users[value]) changed |= try_merge({producer, reader});
    return changed;
  }

  /// Readers of one value can share a pass over it.
  bool fuse_readers(ValueId value) {
    const std::vector<int>& readers = source_.users[value];
    bool changed = false;
    for (std::size_t second = 1; second < readers.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        if (is_sweep(readers[first]) && is_sweep(readers[second]))
          changed |= try_merge({readers[first], readers[second]});
      }
    }
    return changed;
  }

  std::vector<Group> groups() const { return partition_.in_order(); }

 private:
  bool is_sweep(int node) const { return source_.primitives[node].kind == Primitive::Kind::sweep; }

  bool try_merge(const std::vector<int>& nodes) {
    std::vector<int> groups;
    for (const int node : nodes) {
      if (source_.primitives[node].is_constant != source_.primitives[nodes[0]].is_constant) return false;
      if (std::ranges::count(groups, partition_.group_of(node)) == 0)
        groups.push_back(partition_.group_of(node));
    }
    // A group only ever grows, so its name and size identify it.
    std::ranges::sort(groups);
    Digest attempt;
    for (const int group : groups) attempt.add(group).add(partition_.nodes(group).size());
    if (groups.size() < 2 || !tried_.insert(attempt).second) return false;
    groups = partition_.closure(groups, max_members);
    if (groups.empty()) return false;

    Group merged;
    double apart = 0;
    for (const int group : groups) {
      const Group& part = partition_.nodes(group);
      merged.insert(merged.end(), part.begin(), part.end());
      apart += tiler_.tile(source_, part)->cycles;
    }
    std::ranges::sort(merged);
    if (holds_more_memory(source_, merged)) return false;
    const std::optional<Tiling>& together = tiler_.tile(source_, merged);
    if (!together || together->cycles >= apart) return false;
    partition_.merge(groups);
    return true;
  }

  const PrimitiveGraph& source_;
  Tiler& tiler_;
  Partition partition_;
  std::unordered_set<Digest> tried_;
};

}  // namespace

const std::optional<Tiling>& Tiler::tile(const PrimitiveGraph& source, std::span<const int> nodes) {
  const auto [entry, added] = known_.try_emplace(group_form(source, nodes));
  if (!added) return entry->second;
  if (const std::optional<TileGraph> group = propagate_tiles(source, nodes, options_.machine)) {
    entry->second =
        options_.tiling ? construct_tiling(*group, options_.machine) : fixed_tiling(*group, options_.machine);
  }
  return entry->second;
}

std::vector<Group> fuse(const PrimitiveGraph& source, Tiler& tiler) {
  std::vector<ValueId> values;
  for (ValueId value = 0; value < source.graph.value_count(); ++value) {
    if (!source.users[value].empty() && source.users[value].size() <= most_readers) values.push_back(value);
  }
  // Packs go first: until a product has its packs or is known to be better without, its cost says little.
  // Among tensors of one size, those that are read soonest go first.
  std::ranges::stable_sort(values, std::greater(), [&](ValueId value) {
    const int producer = source.graph.producer_index(value);
    return std::tuple(source.primitives[producer].kind == Primitive::Kind::pack, source.bytes[value],
                      producer - source.users[value][0]);
  });

  Fuser fuser(source, tiler);
  constexpr int most_rounds = 3;
  bool changed = true;
  for (int round = 0; changed && round < most_rounds; ++round) {
    changed = false;
    for (const ValueId value : values) changed |= fuser.fuse_with_readers(value);
    for (const ValueId value : values) changed |= fuser.fuse_readers(value);
  }
  return fuser.groups();
}

std::vector<Group> unfused(const PrimitiveGraph& source) { return Partition(source).in_order(); }

}  // namespace vitrail
