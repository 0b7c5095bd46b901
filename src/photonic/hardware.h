#pragma once

#include <optional>
#include <string>
#include <vector>

#include "photonic/custom.h"
#include "photonic/devices.h"

// What a hardware file says. Each struct is one of its tables, and each default leaves its effect out.

namespace vitrail::photonic {

enum class CoreKind : std::uint8_t { crossbar, weight_bank, microring, mzi_mesh, rns, custom };

/// A block's scale is rounded up to this.
enum class ScaleFormat : std::uint8_t { fp32, bf16, power_of_two };

struct Core {
  CoreKind kind = CoreKind::crossbar;
  int64_t block = 128;             ///< Terms that are summed in the analog domain.
  std::optional<int64_t> columns;  ///< Outputs of one tile. By default, `block`.
  std::optional<int64_t> input_bits;
  std::optional<int64_t> weight_bits;
  std::optional<int64_t> adc_bits;
  double gain = 1;  ///< The ADC's full scale is a sum of `block / gain`.
  ScaleFormat scale_format = ScaleFormat::fp32;

  int64_t tile_columns() const { return columns.value_or(block); }
};

/// The largest code of a signed converter.
constexpr int64_t largest_code(int64_t bits) { return (int64_t{1} << static_cast<unsigned>(bits - 1)) - 1; }

struct Noise {
  double readout_lsb = 0;  ///< Gaussian, in ADC steps.
};

struct Placement {
  bool forward = true;
  bool input_gradient = true;
  bool weight_gradient = true;
  bool attention = true;  ///< Its gradients need `input_gradient` too.
  /// Shell patterns for layers' names. If there are any, other layers stay digital.
  std::vector<std::string> layers;
  std::vector<std::string> digital_layers;
};

/// What shares one scale: a block, or a whole row or column.
enum class Scaling : std::uint8_t { block, vector };
enum class Applied : std::uint8_t { none, gradients, all };

/// What the digital side does to help training survive the core.
struct Recipe {
  Scaling scaling = Scaling::block;
  bool gain_control = false;  ///< Each product's gain follows its readings in earlier steps.
  double max_gain = 64;       ///< Of gain control.
  /// Gives each block of inputs a random sign, and takes it off the result. An offset then averages out.
  bool chopping = false;
  Applied stochastic_rounding = Applied::none;
  Applied hadamard = Applied::none;
  int64_t hadamard_size = 16;  ///< A power of two.
  int64_t reads = 1;           ///< Conversions that are averaged.
  int64_t input_slices = 1;    ///< Each further slice carries what the ones before it rounded away.
  int64_t weight_slices = 1;
};

struct Driver {
  std::string library;  ///< A shared library's path. If there is one, it stands in for the core's model.
  std::string options;  ///< Text for the library.
};

struct Hardware {
  std::string name;  ///< Of the preset or the file, for messages.
  std::string description;
  Core core;
  Noise noise;
  Placement placement;
  Recipe recipe;
  Devices devices;
  Custom custom;
  Driver driver;
};

}  // namespace vitrail::photonic
