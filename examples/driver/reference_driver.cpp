// A driver whose chip is Vitrail's device-level simulation. For a real chip, keep the functions at the end,
// and give `vitrail_chip` the code that talks to it. Only the simulation needs Vitrail's library.

#include <vitrail/driver.h>

#include <algorithm>
#include <string>
#include <vector>

#include "photonic/file/hardware_file.h"
#include "photonic/reference/reference.h"
#include "support/error.h"
#include "support/random_stream.h"

struct vitrail_chip {
 public:
  explicit vitrail_chip(const vitrail_settings& settings)
      : hardware_(vitrail::photonic::parse_hardware(settings.hardware, "the hardware file")),
        seeds_(settings.seed, "reference driver") {
    if (*settings.options != '\0') vitrail::reject("it takes no driver.options");
    begin_step(0);
  }

  void load(const vitrail_tile& tile) {
    if (tile.step != step_) begin_step(tile.step);
    channels_ = tile.channels;
    gain_ = tile.gain;
    core_->load(widened(tile.weights, tile.channels * tile.columns), tile.channels, tile.columns);
  }

  void stream(const float* inputs, int64_t vectors) {
    sums_.clear();
    for (int64_t i = 0; i < vectors; ++i) {
      const std::vector<double> row = core_->read(widened(inputs + (i * channels_), channels_), step_, gain_);
      sums_.insert(sums_.end(), row.begin(), row.end());
    }
  }

  void read(float* sums) const { std::ranges::copy(sums_, sums); }

 private:
  static std::vector<double> widened(const float* levels, int64_t count) { return {levels, levels + count}; }

  /// Each step's noise starts afresh, so that a resumed run goes on as an unbroken one would.
  void begin_step(int64_t step) {
    core_ = vitrail::photonic::make_reference(hardware_, static_cast<int64_t>(seeds_.bits(step)));
    step_ = step;
  }

  vitrail::photonic::Hardware hardware_;
  vitrail::RandomStream seeds_;
  std::unique_ptr<vitrail::photonic::Reference> core_;
  int64_t step_ = 0;
  int64_t channels_ = 0;
  double gain_ = 1;
  std::vector<float> sums_;
};

namespace {

thread_local std::string last_error;

/// No exception may leave a driver.
vitrail_status guarded(const auto& action) {
  try {
    action();
    return VITRAIL_OK;
  } catch (const vitrail::UserError& error) {
    last_error = error.what();
    return VITRAIL_BAD_SETTINGS;
  } catch (const std::exception& error) {
    last_error = error.what();
    return VITRAIL_FAILED;
  }
}

}  // namespace

int32_t vitrail_driver_version() { return VITRAIL_DRIVER_VERSION; }

vitrail_status vitrail_driver_open(const vitrail_settings* settings, vitrail_chip** chip) {
  return guarded([&] { *chip = new vitrail_chip(*settings); });
}

vitrail_status vitrail_driver_load_tile(vitrail_chip* chip, const vitrail_tile* tile) {
  return guarded([&] { chip->load(*tile); });
}

vitrail_status vitrail_driver_stream(vitrail_chip* chip, const float* inputs, int64_t vectors) {
  return guarded([&] { chip->stream(inputs, vectors); });
}

vitrail_status vitrail_driver_read(vitrail_chip* chip, float* sums, int64_t /*vectors*/) {
  return guarded([&] { chip->read(sums); });
}

const char* vitrail_driver_error() { return last_error.c_str(); }

void vitrail_driver_close(vitrail_chip* chip) { delete chip; }
