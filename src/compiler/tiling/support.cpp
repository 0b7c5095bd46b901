#include "compiler/tiling/support.h"

#include <algorithm>
#include <random>
#include <set>
#include <unordered_map>

#include "graph/rewrite.h"

namespace vitrail {
namespace {

using Conditions = std::set<Index>;

/// Dropping a condition is always safe, and this keeps long chains of masks cheap.
constexpr std::size_t most_conditions = 8;

/// Conditions outside which `root` equals `fill`. `zero_outside` has them for the values so far.
Conditions support_of(const Scalar& root, double fill, const std::vector<Conditions>& zero_outside) {
  std::unordered_map<Digest, Conditions> nonzero;
  const auto of = [&](const Scalar& x) -> const Conditions& { return nonzero[x.digest()]; };
  if (fill != 0) {
    const bool masked = root.op() == Op::select && root.operand(2).is_constant(fill);
    return masked ? support_of(root.operand(0), 0, zero_outside) : Conditions{};
  }
  for (const Scalar& x : subexpressions(root)) {
    Conditions found;
    const auto take = [&](const Scalar& operand) { found.insert(of(operand).begin(), of(operand).end()); };
    if (x.op() == Op::inside) found.insert(x.index());
    if (x.op() == Op::cast || x.op() == Op::negate) take(x.operand(0));
    if (x.op() == Op::multiply || x.op() == Op::logical_and ||
        (x.op() == Op::select && x.operand(2).is_constant(0))) {
      take(x.operand(0));
      take(x.operand(1));
    }
    if (x.op() == Op::load && x.operands().empty()) {
      for (const Index& condition : zero_outside[x.access().value])
        found.insert(compose(condition, x.access().indices));
    }
    while (found.size() > most_conditions) found.erase(found.begin());
    if (!found.empty()) nonzero[x.digest()] = std::move(found);
  }
  return of(root);
}

}  // namespace

std::vector<std::vector<Index>> reduction_supports(const Graph& graph) {
  std::vector<Conditions> zero_outside(graph.value_count());
  std::vector<std::vector<Index>> supports;
  for (const Node& node : graph.nodes()) {
    std::vector<Index>& support = supports.emplace_back();
    const auto* compute = std::get_if<Compute>(&node.operation);
    if (compute == nullptr) continue;
    if (!compute->combiner) {
      zero_outside[node.results[0]] = support_of(compute->terms[0], 0, zero_outside);
      continue;
    }
    for (std::size_t i = 0; i < compute->terms.size(); ++i) {
      const Conditions own =
          support_of(compute->terms[i], compute->combiner->identity[i].value(), zero_outside);
      if (i == 0) support.assign(own.begin(), own.end());
      std::erase_if(support, [&](const Index& condition) { return !own.contains(condition); });
    }
  }
  return supports;
}

double density_of(std::span<const Index> conditions, std::span<const int64_t> extents,
                  std::span<const int64_t> symbols) {
  if (conditions.empty()) return 1;
  constexpr int samples = 256;
  std::minstd_rand random;
  std::vector<int64_t> point(extents.size());
  int inside = 0;
  for (int sample = 0; sample < samples; ++sample) {
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      point[axis] = static_cast<int64_t>(random() >> 4U) % std::max<int64_t>(extents[axis], 1);
    }
    const auto holds = [&](const Index& condition) { return evaluate(condition, {symbols, point}) >= 0; };
    inside += std::ranges::all_of(conditions, holds) ? 1 : 0;
  }
  return static_cast<double>(inside) / samples;
}

}  // namespace vitrail
