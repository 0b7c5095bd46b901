#include <numeric>
#include <thread>

#include "compiler/cpu/codegen.h"
#include "compiler/cpu/loader.h"
#include "driver/trainer.h"
#include "support/stopwatch.h"

namespace vitrail {
namespace {

constexpr int64_t depth_steps = 64;
constexpr int64_t passes = 2000;
constexpr double probe_seconds = 0.02;

/// One register tile over operands that fit in the first cache level, repeated. Returns it with its FLOPs.
std::pair<kernel::Kernel, double> peak_kernel(const Machine& machine, DType precision) {
  constexpr int row_axis = 1;
  constexpr int depth_axis = 2;
  const DotInstruction dot = choose_dot(machine, precision, precision, DType::f32);
  const RegisterTile tile = choose_register_tile(machine, 960, 1024);
  const int64_t columns = tile.vectors * machine.lanes();
  const int64_t depth = depth_steps * dot.group;
  kernel::Kernel probe;
  const auto add_buffer = [&](DType type, const Shape& shape, const Shape& strides, int first_axis,
                              int second_axis) {
    probe.buffers.push_back({type, shape, strides, probe.scratch_bytes});
    probe.scratch_bytes += product(shape) * size_of(type);
    return Access{static_cast<int>(probe.buffers.size()) - 1,
                  {Index::axis(first_axis), Index::axis(second_axis)}};
  };
  using kernel::Product;
  const Access left = add_buffer(dot.broadcast, {tile.rows, depth}, {depth, 1}, row_axis, depth_axis);
  const Access right =
      add_buffer(dot.vector, {depth, columns}, {columns, depth}, depth_axis, Product::column_axis);
  const Access result =
      add_buffer(DType::f32, {tile.rows, columns}, {columns, 1}, row_axis, Product::column_axis);
  const kernel::Store store{
      {Scalar::load(result, DType::f32)}, {Scalar::argument(0, DType::f32)}, std::nullopt};
  const auto extent = kernel::Extent::of;
  probe.body = {{kernel::Loop{0,
                              passes,
                              {{Product{{extent(columns), extent(tile.rows), extent(depth)},
                                        depth_axis,
                                        left,
                                        right,
                                        {store},
                                        0,
                                        dot,
                                        tile}}}}}};
  return {probe, 2.0 * static_cast<double>(tile.rows * columns * depth * passes)};
}

}  // namespace

double measure_peak_flops(const Machine& machine, DType precision) {
  const auto [probe, flops] = peak_kernel(machine, precision);
  const Plan::Code code{"peak", cpu::compile_kernel(probe, "peak", machine)};
  const cpu::LoadedCode loaded = cpu::load({&code, 1});
  const HostTensor scratch(DType::u8,
                           {machine.workers, round_up(probe.scratch_bytes.constant_part(), int64_t{4096})});

  // Each worker's best short burst, since a shared machine interrupts longer ones.
  std::vector<double> best(machine.workers);
  const double flops_per_call = flops;
  const auto probe_on = [&](int worker) {
    for (const Stopwatch all; best[worker] == 0 || all.seconds() < probe_seconds;) {
      const Stopwatch burst;
      loaded.functions[0](nullptr, nullptr, 0, scratch.data() + (worker * scratch.shape()[1]));
      best[worker] = std::max(best[worker], flops_per_call / burst.seconds());
    }
  };
  std::vector<std::jthread> threads;
  for (int worker = 0; worker < machine.workers; ++worker) threads.emplace_back(probe_on, worker);
  threads.clear();
  return std::accumulate(best.begin(), best.end(), 0.0);
}

}  // namespace vitrail
