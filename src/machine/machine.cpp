#include "machine/machine.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "machine/processor.h"
#include "machine/resource_limits.h"
#include "machine/target.h"
#include "machine/topology.h"
#include "support/error.h"

namespace vitrail {
namespace {

constexpr int max_threads = 1024;
constexpr double nominal_memory_bytes_per_cycle = 5;

std::string choose_target(const MachineRequest& request, const Processor& processor) {
  if (!request.target.empty()) return request.target;
  const char* variable = std::getenv("VITRAIL_TARGET");
  if (variable != nullptr && *variable != '\0') return variable;
  return std::string(best_target(processor));
}

int choose_workers(const MachineRequest& request, const Topology& topology) {
  if (request.threads < 0 || request.threads > max_threads) {
    reject("the number of threads must be from 1 to {}, not {}", max_threads, request.threads);
  }
  if (request.threads > 0) return request.threads;
  // Rounded down: the kernel throttles the whole group once the quota is spent, and every worker then waits.
  const double allowed = std::min<double>(topology.cores, cpu_quota("/").value_or(topology.cores));
  return std::max(static_cast<int>(allowed), 1);
}

std::vector<MemoryLevel> describe_caches(const Topology& topology, const Machine& machine) {
  const std::array<double, 3> nominal_bytes_per_cycle{2.0 * machine.vector_bytes,
                                                      std::min(48.0, 2.0 * machine.vector_bytes), 20};
  std::vector<MemoryLevel> levels;
  for (const CacheLevel& cache : topology.caches) {
    // Workers beyond the hardware threads take turns, so they do not shrink each other's share any further.
    const int running = std::min(machine.workers, 2 * topology.cores);
    levels.push_back({.name = fmt::format("L{}", levels.size() + 1),
                      .bytes = share_of(cache, running),
                      .line_bytes = cache.line_bytes,
                      .bytes_per_cycle = nominal_bytes_per_cycle.at(levels.size())});
  }
  return levels;
}

}  // namespace

Machine host_machine(const MachineRequest& request) {
  const Processor processor = host_processor();
  const Topology topology = host_topology();
  Machine machine = describe_target(choose_target(request, processor), processor);
  const bool is_this_model = can_run(processor, machine) && !topology.model.empty();
  machine.name = fmt::format("{} ({})", is_this_model ? topology.model : "generic", machine.name);
  machine.workers = choose_workers(request, topology);
  machine.caches = describe_caches(topology, machine);
  machine.memory_bytes_per_cycle = nominal_memory_bytes_per_cycle;
  return machine;
}

bool host_can_run(const Machine& machine) { return can_run(host_processor(), machine); }

int64_t available_memory_bytes() { return memory_headroom_bytes("/"); }

std::string to_string(const Machine& machine) {
  std::string text =
      fmt::format("{}: {} {}\n", machine.name,
                  machine.architecture == Architecture::x86_64 ? "x86-64" : "AArch64", machine.features);
  text += fmt::format("  workers  {} at a nominal {} GHz\n", machine.workers, machine.nominal_ghz);
  text += fmt::format("  vectors  {} registers of {} bytes; {} FMA units of latency {}\n",
                      machine.vector_registers, machine.vector_bytes, machine.fma_units, machine.fma_latency);
  for (const DotInstruction& dot : machine.dots) {
    text += fmt::format("  dot      {} x {} -> {} in groups of {} ({})\n", name_of(dot.broadcast),
                        name_of(dot.vector), name_of(dot.accumulator), dot.group, dot.intrinsic);
  }
  for (const MemoryLevel& cache : machine.caches) {
    text += fmt::format("  {:<8} {} KiB a worker, {}-byte lines, {} bytes a cycle\n", cache.name,
                        static_cast<double>(cache.bytes) / 1024, cache.line_bytes, cache.bytes_per_cycle);
  }
  return text + fmt::format("  memory   {} bytes a cycle\n", machine.memory_bytes_per_cycle);
}

}  // namespace vitrail
