#include "photonic/chip/driver_library.h"

#include <dlfcn.h>

#include "photonic/file/hardware_file.h"
#include "support/error.h"

namespace vitrail::photonic {
namespace {

std::shared_ptr<void> open_library(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) reject("driver.library cannot be loaded: {}", dlerror());
  return {library, dlclose};
}

}  // namespace

template <class Function>
Function* DriverLibrary::find(const char* name) const {
  void* address = dlsym(library_.get(), name);
  if (address == nullptr) reject("driver.library {} is not a whole driver: it lacks {}", path_, name);
  return reinterpret_cast<Function*>(address);
}

DriverLibrary::DriverLibrary(const Hardware& hardware, int64_t seed)
    : path_(hardware.driver.library), library_(open_library(path_)) {
  const int32_t version = find<decltype(vitrail_driver_version)>("vitrail_driver_version")();
  if (version != VITRAIL_DRIVER_VERSION) {
    reject(
        "driver.library {} has version {} of the interface, and this Vitrail needs version {}: build it "
        "against this Vitrail's vitrail/driver.h",
        path_, version, VITRAIL_DRIVER_VERSION);
  }
  const auto open = find<decltype(vitrail_driver_open)>("vitrail_driver_open");
  const auto close = find<decltype(vitrail_driver_close)>("vitrail_driver_close");
  load_tile_ = find<decltype(vitrail_driver_load_tile)>("vitrail_driver_load_tile");
  stream_ = find<decltype(vitrail_driver_stream)>("vitrail_driver_stream");
  read_ = find<decltype(vitrail_driver_read)>("vitrail_driver_read");
  error_ = find<decltype(vitrail_driver_error)>("vitrail_driver_error");

  const Core& core = hardware.core;
  const std::string text = to_toml(hardware);
  const vitrail_settings settings{.channels = core.block,
                                  .columns = core.tile_columns(),
                                  .input_bits = core.input_bits.value_or(0),
                                  .weight_bits = core.weight_bits.value_or(0),
                                  .adc_bits = core.adc_bits.value_or(0),
                                  .seed = seed,
                                  .options = hardware.driver.options.c_str(),
                                  .hardware = text.c_str()};
  vitrail_chip* chip = nullptr;
  const vitrail_status status = open(&settings, &chip);
  if (status == VITRAIL_BAD_SETTINGS)
    reject("the driver {} refuses {}: {}", path_, hardware.name, last_error());
  if (status != VITRAIL_OK) fail("to open its chip", last_error());
  chip_ = {chip, close};
}

void DriverLibrary::multiply(const vitrail_tile& tile, const float* inputs, int64_t vectors,
                             float* sums) const {
  const auto expect_ok = [&](vitrail_status status, std::string_view action) {
    if (status != VITRAIL_OK) fail(fmt::format("to {} in step {}", action, tile.step), last_error());
  };
  expect_ok(load_tile_(chip_.get(), &tile), "load a tile");
  expect_ok(stream_(chip_.get(), inputs, vectors), "stream vectors");
  expect_ok(read_(chip_.get(), sums, vectors), "read results");
}

void DriverLibrary::fail(std::string_view when, std::string_view cause) const {
  throw std::runtime_error(fmt::format("the driver {} failed {}: {}", path_, when, cause));
}

std::string DriverLibrary::last_error() const {
  const char* text = error_();
  return text == nullptr || *text == '\0' ? "it gives no reason" : text;
}

}  // namespace vitrail::photonic
