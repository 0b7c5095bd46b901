#include "photonic/chip/connection.h"

#include <algorithm>
#include <cmath>

#include "support/error.h"

namespace vitrail::photonic {
namespace {

/// The order of the node's operands.
enum Position : std::uint8_t { step_operand, gain_operand, inputs_operand, weights_operand };

/// A driver may add up a few conversions, and correct their offsets. A larger sum is in the wrong units.
double plausible_sum(const Core& core, double gain) {
  return 4 * static_cast<double>(core.block) / std::min(gain, 1.0);
}

void copy_rows(int64_t rows, int64_t length, const float* from, int64_t from_pitch, float* to,
               int64_t to_pitch) {
  for (int64_t row = 0; row < rows; ++row)
    std::copy_n(from + (row * from_pitch), length, to + (row * to_pitch));
}

/// A run that diverges must not drive a real converter out of its range. Its scales still carry the NaN.
void make_safe(std::span<float> levels) {
  for (float& level : levels) level = std::isnan(level) ? 0 : std::clamp(level, -1.0F, 1.0F);
}

}  // namespace

Tensor read_through_driver(const Tensor& handler, const Tensor& step, const Tensor& gain,
                           const Tensor& inputs, const Tensor& weights) {
  ensure(step.type() == TensorType{DType::i64, {}} && gain.type() == TensorType{DType::f32, {}},
         "a driver is given an i64 step and an f32 gain");
  ensure(inputs.rank() == 3 && weights.rank() == 3 && inputs.element() == DType::f32 &&
             weights.type() == TensorType{DType::f32, {inputs.size(0), inputs.size(2), weights.size(2)}},
         "a driver is given f32 tiles that fit their inputs");
  return add_node(handler.graph(),
                  External{handler.id(),
                           {step.id(), gain.id(), inputs.id(), weights.id()},
                           {DType::f32, {inputs.size(0), inputs.size(1), weights.size(2)}}})[0];
}

Connection::Connection(const Hardware& hardware, int64_t seed)
    : core_(hardware.core), driver_(hardware, seed) {}

void Connection::call(std::span<const HostTensor> operands, const HostTensor& result) {
  const HostTensor& inputs = operands[inputs_operand];
  const HostTensor& weights = operands[weights_operand];
  const int64_t vectors = inputs.shape()[1];
  const int64_t channels = inputs.shape()[2];
  const int64_t columns = weights.shape()[2];
  ensure(channels <= core_.block, "a tile fits the core");
  std::ranges::fill(result.elements<float>(), 0);
  if (inputs.size() == 0) return;

  vitrail_tile tile{.channels = channels,
                    .gain = operands[gain_operand].get(0),
                    .step = operands[step_operand].elements<int64_t>()[0]};
  std::vector<float> stream(vectors * channels);
  std::vector<float> levels(channels * std::min(columns, core_.tile_columns()));
  std::vector<float> sums;
  tile.weights = levels.data();
  for (int64_t block = 0; block < inputs.shape()[0]; ++block) {
    std::copy_n(inputs.elements<float>().data() + (block * stream.size()), stream.size(), stream.data());
    make_safe(stream);
    const float* block_weights = weights.elements<float>().data() + (block * channels * columns);
    float* block_sums = result.elements<float>().data() + (block * vectors * columns);
    for (int64_t first = 0; first < columns; first += tile.columns) {
      tile.columns = std::min(columns - first, core_.tile_columns());
      copy_rows(channels, tile.columns, block_weights + first, columns, levels.data(), tile.columns);
      make_safe(levels);
      // A sum that the driver leaves out then fails the check.
      sums.assign(vectors * tile.columns, std::nanf(""));
      driver_.multiply(tile, stream.data(), vectors, sums.data());
      check_readings(sums, tile);
      copy_rows(vectors, tile.columns, sums.data(), tile.columns, block_sums + first, columns);
    }
  }
}

void Connection::check_readings(std::span<const float> sums, const vitrail_tile& tile) const {
  const double limit = plausible_sum(core_, tile.gain);
  const auto wrong = std::ranges::find_if_not(sums, [&](float sum) { return std::abs(sum) <= limit; });
  if (wrong == sums.end()) return;
  driver_.fail(
      fmt::format("in step {}", tile.step),
      fmt::format("it read {}, which no sum of {} terms between -1 and 1 can give", *wrong, tile.channels));
}

}  // namespace vitrail::photonic
