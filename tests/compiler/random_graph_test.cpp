#include "testing/random_graph.h"

#include <gtest/gtest.h>

#include "compiler/pipeline.h"
#include "graph/print.h"

namespace vitrail::testing {
namespace {

void check_random_graphs(const std::string& target, int usual_count) {
  const auto [first, count] = seed_range(usual_count);
  for (int seed = first; seed < first + count && !::testing::Test::HasFailure(); ++seed) {
    Random random(seed);
    const Graph graph = random_graph(random);
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + to_string(graph));
    CompileOptions options = uncached({.threads = 1 + (seed % 3), .target = target});
    if (seed % 4 != 0) options = with_tiny_caches(options);
    options.tiling = seed % 11 != 10;
    options.fusion = seed % 13 != 12;
    options.schedule = seed % 17 != 16;
    Program program(graph, options);
    const int64_t typical = graph.symbols()[0].typical;
    for (const int64_t size : {typical, 1 + static_cast<int64_t>(random() % (2 * typical))}) {
      SCOPED_TRACE("size " + std::to_string(size));
      expect_agreement(graph, program, random_arguments(random, graph, {size}), 2e-5);
    }
  }
}

TEST(RandomGraphs, AgreeWithTheInterpreter) { check_random_graphs("", 250); }

TEST(RandomGraphs, AgreeWithTheInterpreterOnAvx2) {
  if (!host_can_run(host_machine({.target = "avx2"}))) GTEST_SKIP() << "this processor has no AVX2";
  check_random_graphs("avx2", 100);
}

TEST(RandomGraphs, CompileForNeon) {
  constexpr int elf_machine_offset = 18;
  constexpr unsigned char elf_aarch64 = 183;
  for (int seed = 0; seed < 30; ++seed) {
    Random random(seed);
    for (const Plan::Code& code : compile_plan(random_graph(random), uncached({.target = "neon"})).codes) {
      ASSERT_EQ(static_cast<unsigned char>(code.object.at(elf_machine_offset)), elf_aarch64)
          << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace vitrail::testing
