#pragma once

#include "storage/files.h"

namespace vitrail {

/// The names that Vitrail owns in a run directory. It touches no others.
struct RunLayout {
  Path root;

  Path identity() const { return root / "run.json"; }
  Path lock() const { return root / ".lock"; }
  Path config() const { return root / "config.toml"; }
  Path metrics() const { return root / "metrics.jsonl"; }
  Path hardware() const { return root / "hardware.toml"; }  ///< This and the next are for runs on hardware.
  Path health() const { return root / "health.jsonl"; }
  Path checkpoints() const { return root / "checkpoints"; }
  Path model() const { return root / "model"; }
};

}  // namespace vitrail
