#include "machine/topology.h"

#include <gtest/gtest.h>
#include <hwloc.h>

namespace vitrail {
namespace {

constexpr int64_t kib = 1024;

Topology summarize(const char* description, const char* allowed_cpus) {
  hwloc_topology_t topology = nullptr;
  hwloc_topology_init(&topology);
  EXPECT_EQ(hwloc_topology_set_synthetic(topology, description), 0);
  hwloc_topology_load(topology);
  hwloc_bitmap_t mask = hwloc_bitmap_alloc();
  hwloc_bitmap_list_sscanf(mask, allowed_cpus);
  Topology summary = summarize_topology(topology, mask);
  hwloc_bitmap_free(mask);
  hwloc_topology_destroy(topology);
  return summary;
}

constexpr const char* two_sockets =
    "package:2 l3:1(size=33554432) l2:8(size=1048576) l1d:1(size=49152) core:1 pu:2";

TEST(Topology, CountsPhysicalCoresInTheMask) {
  EXPECT_EQ(summarize(two_sockets, "0-31").cores, 16);
  EXPECT_EQ(summarize(two_sockets, "0-1").cores, 1);
  EXPECT_EQ(summarize(two_sockets, "0,2,17").cores, 3);
}

TEST(Topology, SharesACacheWithCoresOutsideTheMask) {
  const Topology topology = summarize(two_sockets, "0-3");
  ASSERT_EQ(topology.caches.size(), 3);
  EXPECT_EQ(share_of(topology.caches[0], 2), 48 * kib);
  EXPECT_EQ(share_of(topology.caches[1], 2), 1024 * kib);
  EXPECT_EQ(share_of(topology.caches[2], 2), 4096 * kib);
}

TEST(Topology, TwoWorkersOnACoreSplitItsCaches) {
  EXPECT_EQ(share_of(summarize(two_sockets, "0-31").caches[0], 32), 24 * kib);
}

TEST(Topology, AssumesTwoLevelsWhereCachesAndCoresAreHidden) {
  const Topology topology = summarize("pu:4", "0-3");
  EXPECT_EQ(topology.cores, 4);
  ASSERT_EQ(topology.caches.size(), 2);
  EXPECT_EQ(share_of(topology.caches[0], 4), 32 * kib);
}

}  // namespace
}  // namespace vitrail
