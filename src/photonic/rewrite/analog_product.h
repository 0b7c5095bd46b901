#pragma once

#include "photonic/rewrite/site.h"

namespace vitrail::photonic {

/// The site's product, in f32, as the core computes it. With a `driver`, the handler of a `Connection`, that
/// takes the place of the core's model.
Tensor analog_product(Site& site, const Tensor& driver);

/// The largest of the site's readings: the bits of an f32, as one u32.
Tensor peak_reading(Site& site);

/// The share of the site's readings that are past the ADC's range, as one f32.
Tensor clipping_rate(Site& site);

}  // namespace vitrail::photonic
