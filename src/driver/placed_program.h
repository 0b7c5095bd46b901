#pragma once

#include "compiler/program.h"
#include "driver/target.h"
#include "photonic/chip/chip.h"

namespace vitrail {

/// What a program does on a chip, besides its products.
enum class ChipUse : std::uint8_t {
  adjust_gains,  ///< Gain control acts after each run.
  hold_gains,
  measure,  ///< It returns none of the graph's outputs, but how each product fared.
};

/// A graph compiled for a target, with its products in the target's type and on its chip, if it has one. It
/// takes and returns what the graph does. Threads may run it at the same time, and take turns on a chip.
class PlacedProgram {
 public:
  PlacedProgram(const Graph& graph, const Target& target, ChipUse use = ChipUse::adjust_gains);

  /// As `Program`'s. They may also throw ChipFailure.
  std::vector<HostTensor> run(std::span<const HostTensor> arguments, const RunOptions& options = {}) const;
  void run_into(std::span<const HostTensor> arguments, std::span<const HostTensor> outputs,
                const RunOptions& options = {}) const;

  /// For a program that measures.
  std::vector<photonic::Health> measure(std::span<const HostTensor> arguments,
                                        const RunOptions& options = {}) const;
  /// The same with the next run's noise and gains, which it leaves as they are.
  std::vector<photonic::Health> preview(std::span<const HostTensor> arguments,
                                        const RunOptions& options = {}) const;
  /// A run for timing, which changes no later run's noise or gains.
  void rehearse(std::span<const HostTensor> arguments, const RunOptions& options) const;

  /// The graph's own, without the chip's inputs.
  const Signature& signature() const { return chip_ ? signature_ : program_.signature(); }
  /// It may have inputs and outputs after the graph's.
  const Program& program() const { return program_; }

 private:
  Program compile(const Graph& graph, const Target& target);
  std::vector<photonic::Health> health_of_run(std::span<const HostTensor> arguments,
                                              const RunOptions& options, bool counts) const;
  std::vector<photonic::Health> run_on_chip(std::span<const HostTensor> arguments,
                                            std::span<const HostTensor> outputs, const RunOptions& options,
                                            bool counts) const;
  std::vector<HostTensor> allocate_outputs(std::span<const HostTensor> arguments, std::size_t first,
                                           std::size_t end) const;

  std::shared_ptr<SharedChip> chip_;
  ChipUse use_;
  // These four are for a chip only.
  std::string part_;  ///< It begins the layer of each product in `placed_`.
  Signature signature_;
  photonic::Placed placed_;       ///< Without its graph.
  std::size_t output_count_ = 0;  ///< Of those that are the graph's.
  Program program_;
};

}  // namespace vitrail
