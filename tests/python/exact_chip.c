/* A driver for an exact chip with no ADC, which checks what it is given. The environment variable FAULT makes
 * it misbehave from step 5 on, and macros make it the wrong library. */

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <vitrail/driver.h>

#ifndef VERSION
#define VERSION VITRAIL_DRIVER_VERSION
#endif

enum { most_weights = 4096, first_faulty_step = 5 };

struct vitrail_chip {
  vitrail_settings settings;
  vitrail_tile tile;
  float weights[most_weights];
  float* sums;
};

static const char* last_error;
static int open_chips;

static vitrail_status fail(const char* reason) {
  last_error = reason;
  return VITRAIL_FAILED;
}

static int has_fault(const vitrail_chip* chip, const char* fault) {
  const char* chosen = getenv("FAULT");
  return chosen != NULL && strcmp(chosen, fault) == 0 &&
         (chip == NULL || chip->tile.step >= first_faulty_step);
}

static int are_levels(const float* levels, int64_t count) {
  while (count > 0 && fabsf(levels[count - 1]) <= 1) --count;
  return count == 0;
}

int32_t vitrail_driver_version(void) { return VERSION; }

vitrail_status vitrail_driver_open(const vitrail_settings* settings, vitrail_chip** chip) {
  if (has_fault(NULL, "open")) return fail("the cable is out");
  if (open_chips > 0) return fail("the chip is in use");
  if (strcmp(settings->options, "port=1") != 0 || settings->channels * settings->columns > most_weights) {
    last_error = "there is no such chip";
    return VITRAIL_BAD_SETTINGS;
  }
  *chip = calloc(1, sizeof **chip);
  (*chip)->settings = *settings;
  ++open_chips;
  return VITRAIL_OK;
}

vitrail_status vitrail_driver_load_tile(vitrail_chip* chip, const vitrail_tile* tile) {
  const int64_t count = tile->channels * tile->columns;
  if (count == 0 || tile->channels > chip->settings.channels || tile->columns > chip->settings.columns)
    return fail("the tile does not fit");
  if (!are_levels(tile->weights, count)) return fail("a weight is out of range");
  chip->tile = *tile;
  memcpy(chip->weights, tile->weights, count * sizeof(float));
  return has_fault(chip, "load") ? fail("a heater is open") : VITRAIL_OK;
}

vitrail_status vitrail_driver_stream(vitrail_chip* chip, const float* inputs, int64_t vectors) {
  const int64_t channels = chip->tile.channels;
  const int64_t columns = chip->tile.columns;
  if (vectors == 0 || !are_levels(inputs, vectors * channels)) return fail("an input is out of range");
  free(chip->sums);
  chip->sums = calloc(vectors * columns, sizeof(float));
  for (int64_t i = 0; i < vectors * columns; ++i) {
    for (int64_t k = 0; k < channels; ++k)
      chip->sums[i] += inputs[i / columns * channels + k] * chip->weights[k * columns + i % columns];
  }
  return has_fault(chip, "stream") ? fail("the laser is off") : VITRAIL_OK;
}

#ifndef WITHOUT_READ
vitrail_status vitrail_driver_read(vitrail_chip* chip, float* sums, int64_t vectors) {
  if (has_fault(chip, "unwritten")) return VITRAIL_OK;
  memcpy(sums, chip->sums, vectors * chip->tile.columns * sizeof(float));
  if (has_fault(chip, "codes")) sums[0] = 511;
  return has_fault(chip, "read") ? fail(NULL) : VITRAIL_OK;
}
#endif

const char* vitrail_driver_error(void) { return last_error; }

void vitrail_driver_close(vitrail_chip* chip) {
  --open_chips;
  free(chip->sums);
  free(chip);
}
