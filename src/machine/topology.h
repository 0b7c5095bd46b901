#pragma once

#include <string>
#include <vector>

#include "support/arithmetic.h"

struct hwloc_topology;
struct hwloc_bitmap_s;

namespace vitrail {

/// One level of data cache. Where cores differ, the instance that leaves a core the least.
struct CacheLevel {
  int64_t bytes = 0;
  int line_bytes = 64;
  int cores = 1;      ///< That share one instance, whether or not this process may use them.
  int instances = 1;  ///< That this process may use.
};

/// The part of a computer that a process may run on.
struct Topology {
  std::string model;               ///< Empty if unknown.
  int cores = 1;                   ///< Physical cores.
  std::vector<CacheLevel> caches;  ///< Innermost first. Two or three; typical sizes stand in for hidden ones.
};

Topology summarize_topology(hwloc_topology* topology, const hwloc_bitmap_s* allowed_cpus);

/// This computer, within the calling thread's affinity mask.
Topology host_topology();

/// One worker's share of a cache while every core is busy.
int64_t share_of(const CacheLevel& cache, int workers);

}  // namespace vitrail
