#include "compiler/kernel/lookahead.h"

#include <cmath>
#include <map>
#include <ranges>

namespace vitrail::kernel {

std::optional<Lookahead> look_ahead(const Index& origin, std::span<const Level> levels, double typical_rows) {
  const Mask used = variables_in(origin, Variable::Kind::counter);
  if (used == 0) return std::nullopt;
  Lookahead ahead{0, 0, 1};
  std::map<int, Index> next;
  Index carry = 1;
  for (const Level& level : std::views::reverse(levels)) {
    const Index counter = Index::counter(level.counter);
    if (next.empty() && !has(used, level.counter)) {
      ahead.turn += counter * ahead.turns;
      ahead.turns *= level.trips;
      typical_rows *= level.typical_trips;
      continue;
    }
    const Index advanced = counter + carry;
    carry = max(advanced + 1 - level.trips, 0);
    next[level.counter] = advanced - (carry * level.trips);
  }
  ahead.distance = substitute(origin,
                              [&](Variable variable) {
                                const bool moves =
                                    variable.kind == Variable::Kind::counter && next.contains(variable.id);
                                return moves ? next.at(variable.id) : Index(variable);
                              }) -
                   origin;
  ahead.typical_rows = std::max<int64_t>(std::llround(typical_rows), 1);
  return ahead;
}

}  // namespace vitrail::kernel
