#include "photonic/file/formula.h"

#include <cmath>
#include <numbers>

#include "graph/rewrite.h"
#include "storage/scratch.h"

namespace vitrail::photonic {
namespace {

constexpr std::array<std::string_view, 2> variables{"x", "step"};

TEST(Formula, MeansWhatItDoesInMathematics) {
  const std::array arguments{-0.5, 7.0};
  const std::array constants{Scalar::constant(-0.5, DType::f32), Scalar::constant(7, DType::f32)};
  for (const auto& [text, expected] : std::vector<std::pair<std::string_view, double>>{
           {"1 + 2 * step - 8 / 4 / 2", 14},
           {"step - 1 - 2", 4},
           {"-x^2", -0.25},
           {"2 ^ 3 ** 2", 512},
           {"x^-3 + 2^-step", -8 + (1.0 / 128)},
           {"step^0.5 + x^0 + pow(step, 1.5)", (8 * std::sqrt(7)) + 1},
           {" ( .5e1+\n+X ) * PI", 4.5 * std::numbers::pi},
           {"(x < 0) + 2*(x > 0) + 4*(step <= 7) + 8*(step >= 8) + 16*(step == 7) + 32*(step != 7)", 21},
           {"if(x > 0, sqrt(x), if(x, 3, 4))", 3},
           {"clamp(step, 0, 2) + min(x, 0) + max(x, 0) + abs(x) * sign(x)", 1},
           {"mod(x, 2) + mod(step, 4) + round(x) + floor(x) + ceil(x)", 3.5},
           {"log10(step + 93) + log2(step + 1) + log(exp(x))", 4.5},
           {"tanh(x) + sin(x) * cos(x) + atan2(x, step)",
            std::tanh(-0.5) + (std::sin(-1) / 2) + std::atan2(-0.5, 7)}}) {
    const Scalar formula = parse_formula(text, variables);
    EXPECT_NEAR(FormulaEvaluator(formula)(arguments), expected, 1e-5) << text;
    EXPECT_NEAR(call(formula, constants).value(), expected, 1e-5) << text;
  }
}

TEST(Formula, ErrorsNameTheColumn) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "expected a number, a name or '(' at column 1"},
           {"x + * 2", "expected a number, a name or '(' at column 5"},
           {"2x", "expected an operator or the end at column 2"},
           {"0,5 * x", "expected an operator or the end at column 2"},
           {"0 < x < 1", "expected an operator or the end at column 7"},
           {"(x + 1", "expected ')' at column 7"},
           {"sin x", "expected '(' at column 5"},
           {"1e999", "expected a number at column 1"},
           {"x + y", "unknown variable 'y' at column 5 of the formula; this one may use x, step"},
           {"1 + tanj(x)", "unknown function 'tanj' at column 5 of the formula; did you mean"},
           {"min(x)", "min takes 2 arguments, not 1, at column 1"},
           {std::string(1000, '('), "more than 32 levels of nesting"},
           {std::string(1000, '-'), "more than 32 levels of nesting"},
           {std::string(2001, '1'), "the limit is 2000"}}) {
    EXPECT_THAT([&written = text] { parse_formula(written, variables); }, rejects(message));
  }
}

}  // namespace
}  // namespace vitrail::photonic
