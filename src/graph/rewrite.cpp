#include "graph/rewrite.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "graph/bounds.h"

namespace vitrail {
namespace {

void collect(const Scalar& x, std::unordered_set<Digest>& seen, std::vector<Scalar>& order) {
  if (!seen.insert(x.digest()).second) return;
  for (const Scalar& operand : x.operands()) collect(operand, seen, order);
  order.push_back(x);
}

using IndexRule = std::function<Index(const Index&)>;

Scalar rewrite_positions_and_conditions(const Scalar& root, const IndexRule& position,
                                        const IndexRule& condition) {
  return rewrite(root, [&](const Scalar& x) {
    if (x.op() == Op::index) return Scalar::index(position(x.index()));
    if (x.op() == Op::inside) return Scalar::inside(condition(x.index()));
    if (x.op() != Op::load) return x;
    Access access = x.access();
    std::ranges::transform(access.indices, access.indices.begin(), position);
    std::ranges::transform(access.valid, access.valid.begin(), condition);
    return Scalar::load(std::move(access), x.type(), x.operands());
  });
}

}  // namespace

std::vector<Scalar> subexpressions(std::span<const Scalar> roots) {
  std::unordered_set<Digest> seen;
  std::vector<Scalar> order;
  for (const Scalar& root : roots) collect(root, seen, order);
  return order;
}

std::vector<Scalar> loads_in(std::span<const Scalar> roots) {
  std::vector<Scalar> loads = subexpressions(roots);
  std::erase_if(loads, [](const Scalar& x) { return x.op() != Op::load; });
  return loads;
}

Scalar rewrite(const Scalar& root, const std::function<Scalar(const Scalar&)>& rule) {
  if (root.operands().empty()) return rule(root);
  std::unordered_map<Digest, Scalar> rewritten;
  for (const Scalar& x : subexpressions(root)) {
    std::vector<Scalar> operands;
    operands.reserve(x.operands().size());
    for (const Scalar& operand : x.operands()) operands.push_back(rewritten.at(operand.digest()));
    const Scalar rebuilt = x.with_operands(std::move(operands));
    // Folding may hand back an operand, which the rule has already seen.
    const bool folded = rebuilt.op() != x.op();
    rewritten.emplace(x.digest(), folded ? rebuilt : rule(rebuilt));
  }
  return rewritten.at(root.digest());
}

Scalar rewrite_indices(const Scalar& root, const IndexRule& rule) {
  return rewrite_positions_and_conditions(root, rule, rule);
}

Scalar rewrite_conditions(const Scalar& root, const std::function<Index(const Index&)>& rule) {
  return rewrite_positions_and_conditions(root, std::identity(), rule);
}

Scalar assume(const Scalar& root, const std::function<bool(const Index&)>& holds) {
  return rewrite_conditions(root, [&](const Index& condition) { return holds(condition) ? 0 : condition; });
}

std::vector<Index> loose_indices(std::span<const Scalar> roots) {
  std::vector<Index> found;
  for (const Scalar& part : subexpressions(roots)) {
    if (part.op() == Op::index || part.op() == Op::inside) found.push_back(part.index());
    const Access& access = part.access();
    found.insert(found.end(), access.valid.begin(), access.valid.end());
    // A gather tests its index against the dimension's size.
    for (const int dim : access.lookups) found.push_back(access.indices[dim]);
  }
  return found;
}

Scalar compose(const Scalar& root, std::span<const Index> indices) {
  return rewrite_indices(root, [&](const Index& index) { return compose(index, indices); });
}

Scalar call(const Scalar& function, std::span<const Scalar> arguments) {
  return rewrite(function, [&](const Scalar& x) {
    return x.op() == Op::argument ? cast(arguments[x.position()], x.type()) : x;
  });
}

Scalar rename_values(const Scalar& root, const std::function<ValueId(ValueId)>& renamed) {
  return rewrite(root, [&](const Scalar& x) {
    if (x.op() != Op::load) return x;
    Access access = x.access();
    access.value = renamed(access.value);
    return Scalar::load(std::move(access), x.type(), x.operands());
  });
}

Scalar read_through(const Access& access, const Scalar& definition) {
  Scalar element = compose(definition, access.indices);
  if (access.valid.empty()) return element;
  element = rewrite(element, [&](const Scalar& x) {
    if (x.op() != Op::load) return x;
    Access guarded = x.access();
    guarded.valid.insert(guarded.valid.end(), access.valid.begin(), access.valid.end());
    return Scalar::load(std::move(guarded), x.type(), x.operands());
  });
  if (without_widening(element).op() == Op::load) return element;
  return select(Scalar::inside(access.valid), element, Scalar::constant(0, element.type()));
}

Scalar simplify(const Scalar& root, std::span<const Index> extents) {
  const auto position = [&](const Index& index) { return simplify(index, extents); };
  return rewrite_positions_and_conditions(root, position, [&](const Index& condition) {
    Index simpler = position(condition);
    const Interval range = bounds(simpler, whole_ranges(extents));
    if (is_nonnegative(range.low)) return Index(0);
    return is_nonnegative(-1 - range.high) ? Index(-1) : simpler;
  });
}

Scalar without_widening(const Scalar& x) {
  const bool widens = x.op() == Op::cast && is_widening(x.operand(0).type(), x.type());
  return widens ? without_widening(x.operand(0)) : x;
}

}  // namespace vitrail
