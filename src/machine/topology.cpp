#include "machine/topology.h"

#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "support/error.h"

namespace vitrail {
namespace {

/// Cores, or hardware threads where a hypervisor hides the cores.
int core_depth(hwloc_topology_t topology) { return hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE); }

std::vector<hwloc_obj_t> objects_touching(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, int depth) {
  std::vector<hwloc_obj_t> objects;
  hwloc_obj_t object = nullptr;
  while ((object = hwloc_get_next_obj_covering_cpuset_by_depth(topology, cpus, depth, object)) != nullptr) {
    objects.push_back(object);
  }
  return objects;
}

std::optional<CacheLevel> read_cache(hwloc_topology_t topology, hwloc_const_cpuset_t allowed_cpus,
                                     hwloc_obj_type_t type) {
  const auto instances = objects_touching(topology, allowed_cpus, hwloc_get_type_depth(topology, type));
  std::optional<CacheLevel> tightest;
  for (const hwloc_obj* instance : instances) {
    const auto& attributes = instance->attr->cache;
    if (attributes.size == 0) continue;
    CacheLevel cache{
        .bytes = static_cast<int64_t>(attributes.size),
        .cores = static_cast<int>(objects_touching(topology, instance->cpuset, core_depth(topology)).size()),
        .instances = static_cast<int>(instances.size())};
    if (attributes.linesize != 0) cache.line_bytes = static_cast<int>(attributes.linesize);
    if (!tightest || share_of(cache, 1) < share_of(*tightest, 1)) tightest = cache;
  }
  return tightest;
}

std::string read_model(hwloc_topology_t topology) {
  for (const hwloc_obj_type_t type : {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_MACHINE}) {
    hwloc_obj_t object = hwloc_get_obj_by_type(topology, type, 0);
    if (object == nullptr) continue;
    if (const char* model = hwloc_obj_get_info_by_name(object, "CPUModel")) return model;
  }
  return {};
}

}  // namespace

Topology summarize_topology(hwloc_topology* topology, const hwloc_bitmap_s* allowed_cpus) {
  const int cores = static_cast<int>(objects_touching(topology, allowed_cpus, core_depth(topology)).size());
  Topology summary{.model = read_model(topology), .cores = std::max(cores, 1)};
  const auto add_private_level = [&](hwloc_obj_type_t type, int64_t typical_bytes) {
    const CacheLevel typical{.bytes = typical_bytes, .instances = summary.cores};
    summary.caches.push_back(read_cache(topology, allowed_cpus, type).value_or(typical));
  };
  add_private_level(HWLOC_OBJ_L1CACHE, 32 << 10);
  add_private_level(HWLOC_OBJ_L2CACHE, 512 << 10);
  if (const auto last = read_cache(topology, allowed_cpus, HWLOC_OBJ_L3CACHE))
    summary.caches.push_back(*last);
  return summary;
}

Topology host_topology() {
  hwloc_topology_t topology = nullptr;
  ensure(hwloc_topology_init(&topology) == 0, "hwloc starts");
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology, hwloc_topology_destroy);
  // Forbidden cores still fill the shared caches. Hopping between cores to ask each for its CPUID is slow.
  hwloc_topology_set_flags(topology,
                           HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  ensure(hwloc_topology_load(topology) == 0, "hwloc reads the topology");

  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> mask(hwloc_bitmap_alloc(),
                                                                       hwloc_bitmap_free);
  ensure(hwloc_get_cpubind(topology, mask.get(), HWLOC_CPUBIND_THREAD) == 0, "hwloc reads the affinity mask");
  return summarize_topology(topology, mask.get());
}

int64_t share_of(const CacheLevel& cache, int workers) {
  const int64_t sharers = std::max<int64_t>(cache.cores, ceil_div(workers, cache.instances));
  return cache.bytes / sharers;
}

}  // namespace vitrail
