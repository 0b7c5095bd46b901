#pragma once

#include <map>
#include <memory>

#include "photonic/rewrite/placement.h"

namespace vitrail::photonic {

class Connection;

/// When a run takes place.
struct Moment {
  int64_t step = 0;  ///< Drift follows it.
  int64_t draw = 0;  ///< Tells the runs of one step apart, so that each has its own noise.
};

/// How one product fared in one run.
struct Health {
  Product product;
  double clipping_rate = 0;  ///< The share of conversions that were past the ADC's range.
  double signal_power = 0;   ///< The sum of the digital results' squares,
  double error_power = 0;    ///< and that of the differences from them.
  double gain = 1;

  double snr_db() const;
};

/// By the product's name. One that is missing has the hardware's gain.
using Gains = std::map<std::string, float>;

/// What lasts from one run of a placed graph to the next. One thread uses it at a time.
class Chip {
 public:
  /// Loads the hardware's driver, if it has one.
  Chip(Hardware hardware, int64_t seed);

  /// The arguments that follow the original graph's.
  std::vector<HostTensor> arguments(const Placed& placed, const Moment& moment) const;
  /// The types of the outputs that follow the original graph's.
  std::vector<TensorType> output_types(const Placed& placed) const;
  /// Takes those outputs, after each run. Throws if the driver failed in it. If `adjust_gains`, gain control
  /// acts. The result is empty unless the graph measures.
  std::vector<Health> finish(const Placed& placed, std::span<const HostTensor> outputs, bool adjust_gains);

  const Hardware& hardware() const { return hardware_; }
  const Gains& gains() const { return gains_; }
  void set_gains(Gains gains) { gains_ = std::move(gains); }

 private:
  float gain_of(const Product& product) const;

  Hardware hardware_;
  int64_t seed_;
  Gains gains_;
  std::shared_ptr<Connection> connection_;
};

}  // namespace vitrail::photonic
