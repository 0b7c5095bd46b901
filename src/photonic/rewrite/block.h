#pragma once

#include "photonic/rewrite/operand.h"

namespace vitrail::photonic {

/// A detector's output, in units where an input of 1 times a weight of 1 is 1.
struct Analog {
  Scalar mean;
  Scalar variance = 0;  ///< Of Gaussian noise, which each read draws afresh.
};

/// One pass of light: a block of an input vector against a block of a weight column. A core's physics is
/// written with it as formulas for that one pair, and each becomes a tensor over the axes that it depends on.
/// So a formula of `input()` alone is evaluated once for each input, however many columns there are.
class Block {
 public:
  /// `pass` tells the pairs of slices apart.
  Block(Site& site, Codes input, Codes weight, int pass)
      : site_(site), input_(std::move(input)), weight_(std::move(weight)), pass_(pass) {}

  const Hardware& hardware() const;
  Graph& graph() const { return site_.space.graph(); }
  /// What the converters set, from -1 to 1. Channels that the product leaves unused are not summed, or are 0.
  Scalar input() const;
  Scalar weight() const;
  /// The term's place in the block, and the column's place in the tile. Together they name a device.
  Index channel() const;
  Index port() const;
  /// The training step, as an i64. It is 0 outside training.
  Scalar step() const;
  /// Whether later channels hold later tokens. A reading must then not depend on a weight whose channel comes
  /// after the last input that is not 0.
  bool is_causal() const;

  /// The sum of `input() * weight()` over the channels, without rounding.
  Scalar exact() const;
  /// The sum of a formula of the input times a formula of the weight, which lie within these bounds. It runs
  /// on 16-bit integers, so a formula other than `input()` or `weight()` is rounded to about 1/4000 of its
  /// bound.
  Scalar dot(const Scalar& of_input, double input_bound, const Scalar& of_weight, double weight_bound) const;
  /// The sum over the channels of a formula of one operand, within this bound. It is cheap. Where
  /// `is_causal()`, a sum of weights leaves out the channels whose input is 0, and costs as much as `dot`.
  Scalar sum(const Scalar& formula, double bound) const;
  /// The formula at the channel `distance` further on, or 0 outside the block.
  Scalar neighbour(const Scalar& formula, int distance) const;
  /// Evaluates a formula once, ahead of its readers. That pays if it lacks some of their axes.
  Scalar store(const Scalar& formula) const;

  /// A standard normal number that is new in each run. Equal names give equal numbers.
  Scalar normal(std::string_view name, Per per) const;
  /// 32 random bits, as a u32.
  Scalar bits(std::string_view name, Per per) const;
  /// A standard normal number that the chip's seed, the name and these integers decide. It is slow, so it
  /// belongs in `store`.
  Scalar fixed_normal(std::string_view name, const std::vector<Scalar>& device) const;

  /// Amplifies, adds the readout noise, digitises, and averages the recipe's reads. `distort`, if given, acts
  /// on each noisy signal ahead of the ADC. The result is in the signal's units.
  Scalar convert(const Analog& signal, const std::function<Scalar(const Scalar&)>& distort = {});

 private:
  /// 16-bit integers for a formula within `bound`.
  Codes encoded(const Scalar& formula, double bound, int64_t largest) const;
  /// The sum of the products of both sides' levels, times `unit`.
  Scalar sum_of_levels(const Codes& a, const Codes& b, double unit) const;
  /// The ADC's input in steps, where the signal is the exact sum.
  Scalar exact_steps() const;

  Site& site_;
  Codes input_;
  Codes weight_;
  int pass_;
  int conversions_ = 0;
};

}  // namespace vitrail::photonic
