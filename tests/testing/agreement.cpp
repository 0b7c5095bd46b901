#include "testing/agreement.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace vitrail::testing {
namespace {

std::vector<HostTensor> clones(const std::vector<HostTensor>& tensors) {
  std::vector<HostTensor> copies;
  for (const HostTensor& tensor : tensors) copies.push_back(tensor.clone());
  return copies;
}

/// All bits set is NaN in each float type.
HostTensor poisoned(DType type, std::vector<int64_t> shape) {
  HostTensor tensor(type, std::move(shape));
  std::ranges::fill(tensor.bytes(), std::byte{0xff});
  return tensor;
}

/// Always runs the last task that is ready, so a missing wait lets a reader overtake its writer.
std::vector<HostTensor> run_backwards(const Program& program, const std::vector<HostTensor>& arguments) {
  const std::vector<int64_t> sizes = bind_sizes(program.signature(), arguments);
  const Timetable timetable = *program.timetable(sizes);
  std::vector<HostTensor> outputs;
  std::vector<std::byte*> output_addresses;
  for (const TensorType& type : program.plan().outputs) {
    outputs.push_back(poisoned(type.element, evaluate(type.shape, {.symbols = sizes})));
    output_addresses.push_back(outputs.back().data());
  }
  const std::vector<std::byte*> input_addresses = program.input_addresses(arguments);
  const HostTensor arena = poisoned(DType::u8, {timetable.arena_bytes});
  const HostTensor scratch(DType::u8, {timetable.scratch_bytes});
  const Launch launch{program.plan(), timetable, program.functions(), input_addresses, output_addresses};
  const TaskRunner runner(launch, arena.data());

  std::vector<bool> done(timetable.tasks.size());
  const std::function<void(int, int)> run_range = [&](int first, int last) {
    for (int index = last; index >= first; --index) {
      if (done[index]) continue;
      const Timetable::Task& task = timetable.tasks[index];
      for (const Timetable::Wait& wait : std::span(timetable.waits).subspan(task.first_wait, task.wait_count))
        run_range(wait.first, wait.last);
      for (const int step : timetable.steps[task.step].after) {
        run_range(timetable.steps[step].first_task,
                  timetable.steps[step].first_task + timetable.steps[step].task_count - 1);
      }
      std::ranges::fill(scratch.bytes(), std::byte{0xff});
      runner.run(index, scratch.data());
      done[index] = true;
    }
  };
  run_range(0, static_cast<int>(done.size()) - 1);
  return outputs;
}

std::vector<HostTensor> outputs_and_updates(const Graph& graph, const std::vector<HostTensor>& results,
                                            const std::vector<HostTensor>& arguments, bool has_checks) {
  std::vector<HostTensor> by_input;
  auto argument = arguments.begin();
  for (int position = 0; position < graph.inputs().size(); ++position)
    by_input.push_back(graph.input(position).constant ? HostTensor() : *argument++);
  std::vector<HostTensor> all;
  auto next = results.begin();
  for (const Output& output : graph.outputs()) {
    if (output.failure.empty()) {
      all.push_back(output.overwrites ? by_input[*output.overwrites] : *next++);
    } else if (has_checks) {
      ++next;
    }
  }
  return all;
}

}  // namespace

std::pair<int, int> seed_range(int usual_count) {
  const char* chosen = std::getenv("VITRAIL_TEST_SEEDS");
  if (chosen == nullptr) return {0, usual_count};
  const std::string text = chosen;
  return {std::stoi(text), std::stoi(text.substr(text.find(':') + 1))};
}

HostTensor random_tensor(Random& random, DType type, std::vector<int64_t> shape, double spread) {
  HostTensor tensor(type, std::move(shape));
  std::uniform_real_distribution<double> uniform(is_unsigned(type) ? 0 : -spread,
                                                 type == DType::boolean ? 1 : spread);
  for (int64_t i = 0; i < tensor.size(); ++i)
    tensor.set(i, is_float(type) ? uniform(random) : std::round(uniform(random)));
  return tensor;
}

std::vector<HostTensor> random_arguments(Random& random, const Graph& graph,
                                         const std::vector<int64_t>& sizes) {
  std::vector<HostTensor> arguments;
  for (const Input& input : signature_of(graph).inputs) {
    const DType type = input.type.element;
    arguments.push_back(
        random_tensor(random, type, evaluate(input.type.shape, {.symbols = sizes}), is_float(type) ? 1 : 20));
  }
  return arguments;
}

CompileOptions uncached(const MachineRequest& request) {
  return {.machine = host_machine(request), .use_cache = false};
}

CompileOptions with_tiny_caches(CompileOptions options) {
  options.machine.caches = {{"L1", 1024, 64, 16}, {"L2", 8192, 64, 2}};
  options.machine.memory_bytes_per_cycle = 0.1;
  return options;
}

void expect_close(const HostTensor& actual, const ExactTensor& expected, double tolerance) {
  ASSERT_EQ(actual.type(), expected.type);
  ASSERT_EQ(actual.shape(), expected.shape);
  double scale = 1;
  for (int64_t i = 0; i < actual.size(); ++i)
    scale = std::isfinite(expected.get(i)) ? std::max(scale, std::abs(expected.get(i))) : scale;
  for (int64_t i = 0; i < actual.size(); ++i) {
    const double wanted = expected.get(i);
    // A sum that is right to f32's precision may still round to the neighbouring bf16 or f16.
    const double allowed = (is_float(actual.type()) ? tolerance * scale : 0) +
                           (actual.type() == DType::bf16 ? std::abs(wanted) * 0x1p-7 : 0) +
                           (actual.type() == DType::f16 ? std::abs(wanted) * 0x1p-10 : 0);
    if (actual.get(i) == wanted || (std::isnan(wanted) && std::isnan(actual.get(i)))) continue;
    ASSERT_NEAR(actual.get(i), wanted, allowed) << "element " << i << " of " << actual.size();
  }
}

void expect_agreement(const Graph& graph, Program& program, const std::vector<HostTensor>& arguments,
                      double tolerance) {
  const std::vector<ExactTensor> expected = interpret(graph, arguments);
  const std::vector<HostTensor> own = clones(arguments);
  const auto actual = outputs_and_updates(graph, program.run(own), own, false);
  const std::vector<HostTensor> other = clones(arguments);
  const auto reordered = outputs_and_updates(graph, run_backwards(program, other), other, true);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    SCOPED_TRACE("output " + std::to_string(i));
    expect_close(actual[i], expected[i], tolerance);
    EXPECT_TRUE(std::ranges::equal(actual[i].bytes(), reordered[i].bytes()))
        << "the order of the tasks changed the result";
  }
}

void expect_agreement(const Graph& graph, const std::vector<HostTensor>& arguments,
                      const CompileOptions& options, double tolerance) {
  Program program(graph, options);
  expect_agreement(graph, program, arguments, tolerance);
}

}  // namespace vitrail::testing
