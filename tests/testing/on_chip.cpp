#include "testing/on_chip.h"

#include <algorithm>

namespace vitrail::testing {

photonic::Hardware ideal_core(int64_t block, int64_t operand_bits, int64_t adc_bits, double gain) {
  return {.core = {.block = block,
                   .input_bits = operand_bits,
                   .weight_bits = operand_bits,
                   .adc_bits = adc_bits,
                   .gain = gain}};
}

OnChip::OnChip(const Graph& graph, const photonic::Hardware& hardware, const CompileOptions& options,
               bool measure, int64_t seed)
    : placed(photonic::place_on_core(graph, hardware, measure)),
      chip(hardware, seed),
      program(placed.graph, options) {}

std::vector<HostTensor> OnChip::completed(std::vector<HostTensor> arguments,
                                          const photonic::Moment& moment) const {
  std::ranges::move(chip.arguments(placed, moment), std::back_inserter(arguments));
  return arguments;
}

std::vector<HostTensor> OnChip::run(const std::vector<HostTensor>& arguments,
                                    const photonic::Moment& moment) {
  std::vector<HostTensor> outputs = program.run(completed(arguments, moment));
  const std::size_t own = outputs.size() - chip.output_types(placed).size();
  health = chip.finish(placed, std::span(outputs).subspan(own), true);
  outputs.resize(own);
  return outputs;
}

void OnChip::expect_agreement(const std::vector<HostTensor>& arguments, double tolerance) {
  testing::expect_agreement(placed.graph, program, completed(arguments, {.step = 7}), tolerance);
}

}  // namespace vitrail::testing
