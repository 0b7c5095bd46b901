#include "photonic/core_trials.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/matmul.h"
#include "photonic/file/hardware_file.h"
#include "testing/agreement.h"

namespace vitrail::testing {
namespace {

/// Vectors of Gaussian numbers, each scaled to a peak of 1 and rounded as a converter would.
HostTensor random_levels(int seed, std::vector<int64_t> shape, int64_t bits, float likeness) {
  const HostTensor levels(DType::f32, std::move(shape));
  Random random(seed);
  std::normal_distribution<float> normal;
  const auto codes = static_cast<float>(photonic::largest_code(bits));
  const int64_t length = levels.shape().back();
  for (int64_t first = 0; first < levels.size(); first += length) {
    const std::span<float> vector = levels.elements<float>().subspan(first, length);
    float peak = 0;
    Random common(0);
    std::normal_distribution<float> common_normal;
    for (float& level : vector) {
      level = (std::sqrt(1 - likeness) * normal(random)) + (std::sqrt(likeness) * common_normal(common));
      peak = std::max(peak, std::abs(level));
    }
    for (float& level : vector) level = std::round(level / peak * codes) / codes;
  }
  return levels;
}

Graph product_of(const HostTensor& inputs, const HostTensor& weights) {
  Graph graph;
  const auto input_like = [&](const char* name, const HostTensor& tensor) {
    return add_input(graph, name, {DType::f32, {tensor.shape().begin(), tensor.shape().end()}});
  };
  const Tensor x = input_like("x", inputs);
  add_output(matmul(x, input_like("w", weights), {.transpose_right = true}));
  return graph;
}

std::vector<double> part_of(const HostTensor& tensor, int64_t first, int64_t count) {
  const std::span<float> part = tensor.elements<float>().subspan(first, count);
  return {part.begin(), part.end()};
}

}  // namespace

photonic::Hardware small_core(std::string_view kind, std::string_view lines) {
  return photonic::parse_hardware(
      fmt::format("core.kind = '{}'\ncore.block = 32\ncore.input_bits = 8\ncore.weight_bits = 8\n{}", kind,
                  lines),
      "a small core");
}

CoreTrials::CoreTrials(const photonic::Hardware& hardware, int64_t tiles, float likeness)
    : hardware_(hardware),
      tiles_(tiles),
      block_(hardware.core.block),
      columns_(std::min<int64_t>(hardware.core.tile_columns(), 64)),
      inputs_(random_levels(1, {tiles, vectors, block_}, *hardware.core.input_bits, likeness)),
      weights_(random_levels(2, {tiles, columns_, block_}, *hardware.core.weight_bits, likeness)),
      placed_(photonic::place_on_core(product_of(inputs_, weights_), hardware)),
      program_(placed_.graph, uncached()) {}

std::vector<double> CoreTrials::exact() const {
  std::vector<double> sums;
  for (int64_t vector = 0; vector < tiles_ * vectors; ++vector) {
    const std::vector<double> input = part_of(inputs_, vector * block_, block_);
    for (int64_t column = 0; column < columns_; ++column) {
      const float* weights = &weights_.elements<float>()[((vector / vectors * columns_) + column) * block_];
      sums.push_back(std::inner_product(input.begin(), input.end(), weights, 0.0));
    }
  }
  return sums;
}

std::vector<double> CoreTrials::fast(int64_t step, int64_t seed) const {
  std::vector<HostTensor> arguments = photonic::Chip(hardware_, seed).arguments(placed_, {.step = step});
  arguments.insert(arguments.begin(), {inputs_, weights_});
  const HostTensor sums = program_.run(arguments)[0];
  return part_of(sums, 0, sums.size());
}

void CoreTrials::read_tile(photonic::Reference& core, int64_t tile, int64_t step,
                           std::vector<double>& sums) const {
  std::vector<double> weights;
  for (int64_t i = 0; i < block_ * columns_; ++i) {
    weights.push_back(weights_.get((((tile * columns_) + (i % columns_)) * block_) + (i / columns_)));
  }
  core.load(weights, block_, columns_);
  for (int64_t vector = tile * vectors; vector < (tile + 1) * vectors; ++vector) {
    std::ranges::copy(core.read(part_of(inputs_, vector * block_, block_), step, hardware_.core.gain),
                      std::back_inserter(sums));
  }
}

std::vector<double> CoreTrials::reference(int64_t step, int64_t seed) const {
  const auto core = photonic::make_reference(hardware_, seed);
  std::vector<double> sums;
  for (int64_t tile = 0; tile < tiles_; ++tile) read_tile(*core, tile, step, sums);
  return sums;
}

std::vector<double> CoreTrials::reference_on_many_chips(int64_t step) const {
  photonic::Hardware chip = hardware_;
  std::vector<double> sums;
  for (int64_t tile = 0; tile < tiles_; ++tile) {
    chip.devices.chip_seed = tile;
    read_tile(*photonic::make_reference(chip, tile), tile, step, sums);
  }
  return sums;
}

double rms_difference(std::span<const double> a, std::span<const double> b) {
  double total = 0;
  for (std::size_t i = 0; i < a.size(); ++i) total += (a[i] - b[i]) * (a[i] - b[i]);
  return std::sqrt(total / a.size());
}

}  // namespace vitrail::testing
