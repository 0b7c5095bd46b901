#pragma once

#include "graph/scalar.h"

namespace vitrail::photonic {

/// Turns text such as "if(x < 0, 0, tanh(2 * x) ^ 2)" into an f32 expression, where `variables[i]` is
/// argument i. Rejects what is wrong, naming its column.
Scalar parse_formula(std::string_view text, std::span<const std::string_view> variables);

/// Evaluates such an expression on the host, in f32.
class FormulaEvaluator {
 public:
  explicit FormulaEvaluator(const Scalar& formula);
  double operator()(std::span<const double> arguments);

 private:
  struct Step {
    Scalar operation;
    std::vector<std::size_t> operands;  ///< Earlier steps.
    double value = 0;
  };
  double value_of(const Step& step, std::span<const double> arguments) const;

  std::vector<Step> steps_;
};

}  // namespace vitrail::photonic
