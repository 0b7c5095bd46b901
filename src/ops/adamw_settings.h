#pragma once

namespace vitrail {

struct AdamWSettings {
  double beta1 = 0.9;
  double beta2 = 0.99;
  double epsilon = 1e-8;
  double weight_decay = 0.1;  ///< On matrices only.
  double clip = 1;            ///< The largest global gradient norm; 0 turns clipping off.

  bool operator==(const AdamWSettings&) const = default;
};

}  // namespace vitrail
