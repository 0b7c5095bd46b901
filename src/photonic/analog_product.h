#pragma once

#include "photonic/site.h"

namespace vitrail::photonic {

/// The site's product, in f32, as the core computes it. With a `driver`, the handler of a `Connection`, that
/// takes the place of the core's model.
Tensor analog_product(Site& site, const Tensor& driver);

/// Of the site's readings: the largest magnitude, and the share that is past the ADC's range. Each is one
/// f32.
Tensor peak_reading(Site& site);
Tensor clipping_rate(Site& site);

}  // namespace vitrail::photonic
