#include <gmock/gmock.h>

#include <algorithm>
#include <latch>
#include <thread>

#include "ops/matmul.h"
#include "support/error.h"
#include "testing/agreement.h"

namespace vitrail::testing {
namespace {

constexpr int workers = 4;

/// Three products in a chain, so that tasks wait for one another through the arena.
Graph chain(int64_t size) {
  Graph graph;
  const Tensor x(graph, graph.add(Input{"x", {DType::f32, {size, size}}})[0]);
  const Tensor square = matmul(x, x);
  graph.add_output({matmul(square, matmul(square, x)).id()});
  return graph;
}

/// Brings the first `size` of the workers that a job asks for.
class PartialTeam final : public Team {
 public:
  explicit PartialTeam(int size, std::latch* rendezvous = nullptr) : size_(size), rendezvous_(rendezvous) {}

  void run(int /*workers*/, const Job& job) override {
    ++jobs;
    if (rendezvous_ != nullptr) rendezvous_->arrive_and_wait();
    std::vector<std::jthread> threads;
    for (int worker = 1; worker < size_; ++worker) threads.emplace_back(job, worker);
    job(0);
  }

  int jobs = 0;

 private:
  int size_;
  std::latch* rendezvous_;
};

bool have_same_bytes(const HostTensor& a, const HostTensor& b) {
  return std::ranges::equal(a.bytes(), b.bytes());
}

class Execution : public ::testing::Test {
 protected:
  Random random;
  Graph graph = chain(192);
  Program program{graph, uncached({.threads = workers})};
  std::vector<HostTensor> arguments = random_arguments(random, graph, {});
  HostTensor expected = program.run(arguments)[0];
};

TEST_F(Execution, AnyPartOfATeamGivesTheSameBits) {
  for (int size = 1; size <= workers; ++size) {
    PartialTeam team(size);
    EXPECT_TRUE(have_same_bytes(program.run(arguments, {.team = &team})[0], expected));
    EXPECT_EQ(team.jobs, 1);
  }
}

TEST_F(Execution, ATinyProgramCallsOnNoTeam) {
  const Graph tiny = chain(4);
  PartialTeam team(workers);
  Program(tiny, uncached({.threads = workers})).run(random_arguments(random, tiny, {}), {.team = &team});
  EXPECT_EQ(team.jobs, 0);
}

TEST_F(Execution, CallsRunSideBySideEachInItsOwnArena) {
  constexpr int callers = 3;
  std::latch all_inside(callers);
  std::vector<std::jthread> threads;
  for (int caller = 0; caller < callers; ++caller) {
    const std::vector<HostTensor> own = random_arguments(random, graph, {});
    threads.emplace_back([&, own, alone = program.run(own)[0]] {
      PartialTeam team(2, &all_inside);
      EXPECT_TRUE(have_same_bytes(program.run(own, {.team = &team})[0], alone));
      for (int round = 0; round < 50; ++round) EXPECT_TRUE(have_same_bytes(program.run(own)[0], alone));
    });
  }
}

TEST_F(Execution, RunsIntoTheCallersOutputs) {
  const std::vector outputs{HostTensor(DType::f32, expected.shape())};
  program.run_into(arguments, outputs);
  EXPECT_TRUE(have_same_bytes(outputs[0], expected));
  EXPECT_THROW(program.run_into(arguments, {}), UserError);
  EXPECT_THROW(program.run_into(arguments, std::vector{HostTensor(DType::f32, {3})}), UserError);
  EXPECT_THROW(program.run_into(arguments, std::vector{HostTensor(DType::i32, expected.shape())}), UserError);
}

TEST_F(Execution, TheTimelineHasEachTaskAfterThoseThatItWaitsFor) {
  Timeline timeline;
  PartialTeam team(workers);
  program.run(arguments, {.timeline = &timeline, .team = &team});
  const Timetable timetable = *program.timetable();
  ASSERT_EQ(timeline.size(), timetable.tasks.size());
  for (int index = 0; index < timeline.size(); ++index) {
    const TaskRecord& record = timeline[index];
    const Timetable::Task& task = timetable.tasks[index];
    EXPECT_EQ(record.task, index);
    EXPECT_LT(record.worker, workers);
    EXPECT_LT(record.start, record.end);
    for (const int step : timetable.steps[task.step].after)
      EXPECT_LE(timeline[timetable.steps[step].first_task].end, record.start);
    for (const Timetable::Wait& wait : std::span(timetable.waits).subspan(task.first_wait, task.wait_count))
      EXPECT_LE(timeline[wait.last].end, record.start);
  }
}

}  // namespace
}  // namespace vitrail::testing
