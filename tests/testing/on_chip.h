#pragma once

#include "photonic/chip/chip.h"
#include "testing/agreement.h"

namespace vitrail::testing {

/// A core with no noise, and none of its kind's physics.
photonic::Hardware ideal_core(int64_t block, int64_t operand_bits, int64_t adc_bits, double gain);

/// A graph whose products run on a simulated chip.
class OnChip {
 public:
  OnChip(const Graph& graph, const photonic::Hardware& hardware, const CompileOptions& options = uncached(),
         bool measure = false, int64_t seed = 0);

  /// Returns the original graph's outputs. Gain control acts.
  std::vector<HostTensor> run(const std::vector<HostTensor>& arguments, const photonic::Moment& moment = {});
  /// With the interpreter, and in any order of the tasks.
  void expect_agreement(const std::vector<HostTensor>& arguments, double tolerance);

  photonic::Placed placed;
  photonic::Chip chip;
  Program program;
  std::vector<photonic::Health> health;  ///< Of the last run.

 private:
  std::vector<HostTensor> completed(std::vector<HostTensor> arguments, const photonic::Moment& moment) const;
};

}  // namespace vitrail::testing
