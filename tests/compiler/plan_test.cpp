#include <gmock/gmock.h>

#include "compiler/pipeline.h"
#include "compiler/schedule/assign.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "testing/agreement.h"

namespace vitrail::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

/// A fixed description, so that these decisions are the same on every host.
CompileOptions described(int workers = 4) {
  CompileOptions options = uncached({.threads = workers, .target = "avx2"});
  options.machine.caches = {{"L1", 32 << 10, 64, 64}, {"L2", 1 << 20, 64, 48}, {"L3", 4 << 20, 64, 20}};
  return options;
}

Tensor matrix(Graph& graph, int64_t rows, int64_t columns) {
  return add_input(graph, "x", {DType::f32, {rows, columns}});
}

Graph perceptron(int layers, int64_t rows, int64_t width) {
  Graph graph;
  Tensor x = matrix(graph, rows, width);
  for (int layer = 0; layer < layers; ++layer) x = gelu(matmul(x, matrix(graph, width, width)));
  add_output(x);
  return graph;
}

int64_t arena_bytes(const Graph& graph, const CompileOptions& options) {
  return make_timetable(draft_plan(graph, options).plan, {}).arena_bytes;
}

TEST(Tiling, RegisterTilesFitTheRegistersAndCoverTheLatency) {
  for (const char* target : {"avx512", "avx2", "neon"}) {
    const Machine machine = host_machine({.target = target});
    for (const int64_t columns : {32, 65, 80, 768}) {
      const RegisterTile tile = choose_register_tile(machine, 1024, columns);
      EXPECT_LE((tile.rows * tile.vectors) + tile.vectors + 1, machine.vector_registers)
          << target << " " << columns;
      EXPECT_GE(tile.rows * tile.vectors, machine.fma_units * machine.fma_latency)
          << target << " " << columns;
    }
  }
}

TEST(Tiling, PanelsFollowTheCacheAndTasksFollowTheWorkers) {
  for (const int64_t cache : {256 << 10, 2 << 20}) {
    for (const int workers : {1, 6, 64}) {
      CompileOptions options = described(workers);
      options.machine.caches[1].bytes = cache;
      Graph graph;
      const Tensor left = matrix(graph, 4000, 3000);
      add_output(matmul(left, matrix(graph, 3000, 5000)));
      const Draft draft = draft_plan(graph, options);
      const Timetable timetable = make_timetable(draft.plan, {});
      EXPECT_GE(timetable.steps.back().task_count, workers);
      EXPECT_LE(timetable.scratch_bytes, cache);
    }
  }
}

TEST(Fusion, AChainOfNarrowProductsNeverLeavesTheCache) {
  const Graph graph = perceptron(4, 100000, 64);
  CompileOptions apart = described();
  apart.fusion = false;
  EXPECT_LT(arena_bytes(graph, described()), 100000);
  EXPECT_GT(arena_bytes(graph, apart), 2 * 100000 * 64 * 4);
}

TEST(Fusion, OneKernelHasSeveralOutputs) {
  Graph graph;
  const Tensor x = matrix(graph, 4096, 512);
  const Tensor residual = x + matrix(graph, 4096, 512);
  const Tensor gain = add_input(graph, "gain", {DType::f32, {512}});
  add_output(residual);
  add_output(layer_norm(residual, gain, gain, 1e-5));
  EXPECT_EQ(draft_plan(graph, described()).plan.steps.size(), 1);
}

TEST(Fusion, AProducerWritesThePackedLayoutThatManyTasksRead) {
  Graph graph;
  const Tensor rows = matrix(graph, 50000, 256);
  add_output(softmax(matmul(rows, gelu(matrix(graph, 256, 256)))));
  const Draft draft = draft_plan(graph, described(64));
  ASSERT_EQ(draft.plan.steps.size(), 2);
  EXPECT_THAT(to_string(draft.plan.codes[0].summary),
              ::testing::ContainsRegex(R"(sweep\([a-z]+\) pack\([a-z]+\)!)"));
}

TEST(Schedule, TasksWaitOnlyForTheTilesThatTheyRead) {
  CompileOptions options = described();
  options.fusion = false;
  const Graph graph = perceptron(2, 8192, 128);
  const Timetable timetable = make_timetable(draft_plan(graph, options).plan, {});
  const Timetable::Wait& wait = timetable.waits[timetable.tasks.back().first_wait];
  EXPECT_LT(wait.last - wait.first + 1, timetable.steps[wait.step].task_count);

  options.schedule = false;
  const Timetable with_barriers = make_timetable(draft_plan(graph, options).plan, {});
  EXPECT_TRUE(with_barriers.waits.empty());
  EXPECT_THAT(with_barriers.steps.back().after, Contains(with_barriers.steps.size() - 2));
}

TEST(Schedule, SmallIndependentStepsRunSideBySide) {
  Graph graph;
  for (int branch = 0; branch < 4; ++branch) add_output(gelu(matrix(graph, 4, 16)));
  const Timetable timetable = make_timetable(draft_plan(graph, described()).plan, {});
  EXPECT_THAT(timetable.queues, ::testing::Each(::testing::SizeIs(1)));
  EXPECT_TRUE(timetable.waits.empty());
}

TEST(Memory, TheArenaDoesNotGrowWithDepthAndEqualLayersShareCode) {
  CompileOptions options = described();
  options.fusion = false;
  EXPECT_EQ(arena_bytes(perceptron(40, 2048, 256), options), arena_bytes(perceptron(4, 2048, 256), options));
  EXPECT_EQ(draft_plan(perceptron(40, 2048, 256), options).kernels.size(),
            draft_plan(perceptron(4, 2048, 256), options).kernels.size());
}

TEST(Memory, AScatterIntoAnOutputNeedsNoSecondTable) {
  Random random(2);
  Graph graph;
  const Tensor rows = add_input(graph, "rows", {DType::i64, {7}});
  const auto add_rows = [&](const Tensor& base) {
    return add_node(graph, Scatter{base.id(), rows.id(), matrix(graph, 7, 64).id()})[0];
  };
  add_output(add_rows(add_rows(full(graph, {500, 64}, 1))));
  EXPECT_EQ(arena_bytes(graph, described()), 0);
  expect_agreement(graph, random_arguments(random, graph), uncached());
}

TEST(Memory, UpdatesThatReadEachOtherSeeTheOldValues) {
  Random random(1);
  Graph graph;
  const Tensor a = matrix(graph, 90, 90);
  const Tensor b = matrix(graph, 90, 90);
  const Tensor c = matrix(graph, 90, 90);
  add_update(a, b);
  add_update(b, a);
  add_update(c, c + transpose(c, {1, 0}));
  expect_agreement(graph, random_arguments(random, graph), with_tiny_caches(uncached()));
}

TEST(Program, TakesConstantsFromTheGraph) {
  Random random(2);
  Graph graph;
  const Tensor x = matrix(graph, 9, 20);
  add_output(matmul(x, add_constant(graph, "weight", random_tensor(random, DType::f32, {20, 33}))));
  expect_agreement(graph, random_arguments(random, graph), uncached());
}

TEST(Program, RefusesCodeForAnotherProcessor) {
  const CompileOptions foreign =
      uncached({.target = host_machine().architecture == Architecture::x86_64 ? "neon" : "avx2"});
  EXPECT_THAT([&] { Program(perceptron(1, 4, 4), foreign); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("cannot run")));
}

}  // namespace
}  // namespace vitrail::testing
