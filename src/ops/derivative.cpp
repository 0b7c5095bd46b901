#include "ops/derivative.h"

#include <algorithm>
#include <numbers>
#include <unordered_map>

#include "graph/rewrite.h"

namespace vitrail {
namespace {

/// What each operand of `y` receives of the gradient `g`. Operands past the end of the list receive nothing.
std::vector<Scalar> pull_back(const Scalar& y, const Scalar& g) {
  const std::vector<Scalar>& x = y.operands();
  const auto share_of_first = [&](const Scalar& wins) {
    return select(equal(x[0], x[1]), 0.5, select(wins, 1, 0));
  };
  const auto split = [&](const Scalar& share) { return std::vector{g * share, g * (1 - share)}; };
  switch (y.op()) {
    case Op::cast:
    case Op::rounded: return {g};
    case Op::negate: return {-g};
    case Op::abs: return {select(less(x[0], 0), -g, select(less(0, x[0]), g, 0))};
    case Op::sqrt: return {g * 0.5 / y};
    case Op::exp: return {g * y};
    case Op::log: return {g / x[0]};
    case Op::tanh: return {g * (1 - (y * y))};
    case Op::sigmoid: return {g * (y - (y * y))};
    case Op::erf: return {g * (2 * std::numbers::inv_sqrtpi) * exp(-(x[0] * x[0]))};
    case Op::erfc: return {g * (-2 * std::numbers::inv_sqrtpi) * exp(-(x[0] * x[0]))};
    case Op::normal_cdf:
      return {g * (std::numbers::inv_sqrtpi / std::numbers::sqrt2) * exp(x[0] * x[0] * -0.5)};
    case Op::expm1: return {g * exp(x[0])};
    case Op::log1p: return {g / (1 + x[0])};
    case Op::sin: return {g * cos(x[0])};
    case Op::cos: return {-(g * sin(x[0]))};
    case Op::tan: return {g * (1 + (y * y))};
    case Op::asin: return {g / sqrt((1 - x[0]) * (1 + x[0]))};
    case Op::acos: return {-g / sqrt((1 - x[0]) * (1 + x[0]))};
    case Op::atan: return {g / (1 + (x[0] * x[0]))};
    case Op::sinh: return {g * cosh(x[0])};
    case Op::cosh: return {g * sinh(x[0])};
    case Op::asinh: return {g / cosh(y)};
    case Op::acosh: return {g / (sqrt(x[0] - 1) * sqrt(x[0] + 1))};
    case Op::atanh: return {g / ((1 - x[0]) * (1 + x[0]))};
    case Op::pow:
      return {select(equal(x[1], 0), 0, g * x[1] * pow(x[0], x[1] - 1)),
              select(both(equal(x[0], 0), less_equal(0, x[1])), 0, g * y * log(x[0]))};
    case Op::atan2: {
      const Scalar scale = g / ((x[0] * x[0]) + (x[1] * x[1]));
      return {scale * x[1], -(scale * x[0])};
    }
    case Op::remainder: return {g, -(g * quotient(x[0], x[1]))};
    case Op::add: return {g, g};
    case Op::subtract: return {g, -g};
    case Op::multiply: return {g * x[1], g * x[0]};
    case Op::divide: return {g / x[1], -(g * y / x[1])};
    case Op::min: return split(share_of_first(less(x[0], x[1])));
    case Op::max: return split(share_of_first(less(x[1], x[0])));
    case Op::select: return {0, select(x[0], g, 0), select(x[0], 0, g)};
    default: return {};
  }
}

}  // namespace

std::vector<Scalar> derivatives(const Scalar& function, int count, const Scalar& seed) {
  std::vector<Scalar> by_argument(count, 0);
  std::unordered_map<Digest, Scalar> gradients{{function.digest(), seed}};
  std::vector<Scalar> parts = subexpressions(function);
  std::ranges::reverse(parts);
  for (const Scalar& part : parts) {
    const auto found = gradients.find(part.digest());
    if (found == gradients.end() || !is_float(part.type())) continue;
    if (part.op() == Op::argument && part.position() < count) by_argument[part.position()] = found->second;
    const std::vector<Scalar> shares = pull_back(part, found->second);
    for (int i = 0; i < shares.size(); ++i) {
      Scalar& total = gradients[part.operand(i).digest()];
      total = total + shares[i];
    }
  }
  return by_argument;
}

}  // namespace vitrail
