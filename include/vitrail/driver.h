/* The interface to a photonic chip, in C99. A driver is a shared library that defines these seven functions,
 * and a hardware file names it in `driver.library`. It need not link to Vitrail.
 *
 * For each tile of each product, Vitrail calls load_tile, stream and read, in that order. Calls for one chip
 * never overlap, but may come on different threads. Arrays are dense and row-major, and last only as long as
 * the call. No function may throw. */
#ifndef VITRAIL_DRIVER_H
#define VITRAIL_DRIVER_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size, cppcoreguidelines-*) */

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* It grows with any change to this file's types or functions, or to their meaning. */
#define VITRAIL_DRIVER_VERSION 1

typedef enum vitrail_status {
  VITRAIL_OK = 0,
  VITRAIL_FAILED = 1,
  VITRAIL_BAD_SETTINGS = 2 /* From open: the user's hardware file does not suit this chip. */
} vitrail_status;

/* The driver defines it. */
typedef struct vitrail_chip vitrail_chip;

typedef struct vitrail_settings {
  int64_t channels;   /* The most terms in one sum: `core.block`. */
  int64_t columns;    /* The most outputs of one tile. */
  int64_t input_bits; /* Each is 0 if the hardware file leaves that converter out. */
  int64_t weight_bits;
  int64_t adc_bits;
  int64_t seed;         /* The run's, for a driver that simulates. */
  const char* options;  /* `driver.options`. */
  const char* hardware; /* The whole hardware file, as TOML that extends nothing. */
} vitrail_settings;

/* It may be smaller than the core, whose other channels and columns are then unused. It is never empty. */
typedef struct vitrail_tile {
  int64_t channels;
  int64_t columns;
  const float* weights; /* [channels, columns]: the converter's levels, from -1 to 1. */
  double gain;          /* The ADC's full scale is a sum of `settings.channels / gain`. */
  int64_t step;         /* The training step; 0 outside training. */
} vitrail_tile;

/* Returns VITRAIL_DRIVER_VERSION. Vitrail calls nothing else in a driver of another version. */
int32_t vitrail_driver_version(void);

/* Sets `*chip`. After a failure, nothing is left to close. */
vitrail_status vitrail_driver_open(const vitrail_settings* settings, vitrail_chip** chip);

/* Sets the weights, in place of the last tile's. */
vitrail_status vitrail_driver_load_tile(vitrail_chip* chip, const vitrail_tile* tile);

/* Sends `inputs`, [vectors, tile.channels], through the tile. They are the converter's levels, from -1 to 1,
 * and there is at least one vector. */
vitrail_status vitrail_driver_stream(vitrail_chip* chip, const float* inputs, int64_t vectors);

/* Waits for the vectors that were just streamed, and writes their digitised sums, [vectors, tile.columns].
 * The unit is an input of 1 times a weight of 1, whatever the gain. */
vitrail_status vitrail_driver_read(vitrail_chip* chip, float* sums, int64_t vectors);

/* One line on the failure that this thread has just been told of. Vitrail copies it at once. */
const char* vitrail_driver_error(void);

/* Also called after a failure. */
void vitrail_driver_close(vitrail_chip* chip);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size, cppcoreguidelines-*) */

#endif
