#pragma once

#include "graph/external.h"
#include "graph/tensor.h"
#include "photonic/chip/driver_library.h"

namespace vitrail::photonic {

/// The digitised sums, f32 [tiles, vectors, columns], in units where 1 times 1 is 1. `inputs`, f32
/// [tiles, vectors, channels], and `weights`, f32 [tiles, channels, columns], hold the converters' levels,
/// from -1 to 1, and `channels` is at most the block. The scalars are a connection's `handler()` as a u64,
/// the step as an i64, and the gain as an f32. Each such node is a reading of its own.
Tensor read_through_driver(const Tensor& handler, const Tensor& step, const Tensor& gain,
                           const Tensor& inputs, const Tensor& weights);

/// An open chip, behind the library that its hardware file names. After each run, `check()` throws if the
/// driver failed in it, or gave a reading that no ADC can.
class Connection final : public ExternalHandler {
 public:
  /// Rejects a library that is missing, or is no driver of this version.
  Connection(const Hardware& hardware, int64_t seed);

 private:
  void call(std::span<const HostTensor> operands, const HostTensor& result) override;
  void check_readings(std::span<const float> sums, const vitrail_tile& tile) const;

  Core core_;
  DriverLibrary driver_;
};

}  // namespace vitrail::photonic
