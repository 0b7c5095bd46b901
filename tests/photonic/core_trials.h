#pragma once

#include "compiler/program.h"
#include "photonic/chip/chip.h"
#include "photonic/reference/reference.h"

namespace vitrail::testing {

/// A core of this kind with 8-bit operands, 32 channels and no ADC, and then these lines of a hardware file.
photonic::Hardware small_core(std::string_view kind, std::string_view lines = "");

/// Random tiles, each with input vectors of its own, for a core's fast model and for its reference. Every
/// vector and column holds a level of 1, so all scales are 1. Results go by tile, vector and column.
class CoreTrials {
 public:
  static constexpr int64_t vectors = 16;

  /// `likeness` is the correlation between any two vectors or columns.
  CoreTrials(const photonic::Hardware& hardware, int64_t tiles, float likeness = 0);

  std::vector<double> exact() const;
  std::vector<double> fast(int64_t step = 0, int64_t seed = 1) const;
  std::vector<double> reference(int64_t step = 0, int64_t seed = 1) const;
  /// As `reference`, with each tile on a chip of its own.
  std::vector<double> reference_on_many_chips(int64_t step) const;

 private:
  void read_tile(photonic::Reference& core, int64_t tile, int64_t step, std::vector<double>& sums) const;

  photonic::Hardware hardware_;
  int64_t tiles_;
  int64_t block_;
  int64_t columns_;
  HostTensor inputs_;
  HostTensor weights_;
  photonic::Placed placed_;
  Program program_;
};

double rms_difference(std::span<const double> a, std::span<const double> b);

}  // namespace vitrail::testing
