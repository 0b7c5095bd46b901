#pragma once

#include <mutex>
#include <stdexcept>

#include "photonic/chip/chip.h"

namespace vitrail {

/// A chip's driver has failed, so the results of the run are garbage.
class ChipFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A chip on which programs and threads take turns. Each run takes the next draw, so it has fresh noise, and
/// the sequence repeats from the seed.
class SharedChip {
 public:
  SharedChip(photonic::Hardware hardware, int64_t seed) : chip_(std::move(hardware), seed) {}

  /// Starts a step's series of runs. Different series share no noise.
  void begin(int64_t step, int64_t series = 0);
  /// Moves drift on by a step. The series goes on.
  void advance();

  /// Rejects a pattern of the hardware's placement that matches none of these layers.
  void check_layer_patterns(const std::vector<std::string>& layers) const;

  const photonic::Hardware& hardware() const { return chip_.hardware(); }
  photonic::Gains gains();
  void set_gains(photonic::Gains gains);

 private:
  friend class PlacedProgram;

  std::mutex mutex_;
  photonic::Chip chip_;
  photonic::Moment next_;
};

/// The name, and whether it is simulated or which driver runs it.
std::string describe(const photonic::Hardware& hardware);

}  // namespace vitrail
