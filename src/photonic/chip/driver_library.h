#pragma once

#include <memory>

#include "photonic/hardware.h"
#include "vitrail/driver.h"

namespace vitrail::photonic {

/// A driver's shared library with its chip open. It turns the C interface's statuses into exceptions.
class DriverLibrary {
 public:
  DriverLibrary(const Hardware& hardware, int64_t seed);

  /// Loads the tile, streams the inputs through it, and reads the sums.
  void multiply(const vitrail_tile& tile, const float* inputs, int64_t vectors, float* sums) const;
  /// Throws an error that names the driver, and is not the user's.
  [[noreturn]] void fail(std::string_view when, std::string_view cause) const;

 private:
  template <class Function>
  Function* find(const char* name) const;
  std::string last_error() const;

  std::string path_;
  std::shared_ptr<void> library_;
  decltype(&vitrail_driver_load_tile) load_tile_ = nullptr;
  decltype(&vitrail_driver_stream) stream_ = nullptr;
  decltype(&vitrail_driver_read) read_ = nullptr;
  decltype(&vitrail_driver_error) error_ = nullptr;
  std::shared_ptr<vitrail_chip> chip_;  ///< Last, so that it is closed before its library.
};

}  // namespace vitrail::photonic
