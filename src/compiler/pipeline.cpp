#include "compiler/pipeline.h"

#include <fmt/core.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <future>

#include "compiler/cache.h"
#include "compiler/cpu/codegen.h"
#include "compiler/simplify/inline.h"
#include "compiler/simplify/layout.h"
#include "compiler/simplify/long_sums.h"
#include "compiler/simplify/recompute.h"
#include "compiler/simplify/winograd.h"
#include "compiler/tiling/headroom.h"
#include "compiler/tiling/stage.h"
#include "graph/print.h"
#include "graph/transform.h"
#include "graph/verify.h"
#include "support/stopwatch.h"

namespace vitrail {
namespace {

Digest build_key(const Machine& machine) {
  return Digest::of(compiler_sources_digest())
      .add(machine.features)
      .add(machine.vector_registers)
      .add(machine.caches[0].line_bytes);
}

/// With VITRAIL_DUMP set to a folder, it writes there what each pass has made, and how long it took.
class PassLog {
 public:
  Graph checked(std::string_view name, Graph graph) {
    if (folder_ != nullptr) {
      write(name, to_string(graph));
      verify(graph);
    }
    return graph;
  }

  Draft checked(std::string_view name, Draft draft) {
    if (folder_ == nullptr) return draft;
    std::string text;
    for (std::size_t i = 0; i < draft.kernels.size(); ++i) {
      text += fmt::format("{}\n{}\n{}\n", draft.plan.codes[i].symbol, to_string(draft.plan.codes[i].summary),
                          to_string(draft.kernels[i]));
    }
    write(name, text);
    return draft;
  }

 private:
  void write(std::string_view name, const std::string& text) {
    const double seconds = clock_.seconds();
    std::filesystem::create_directories(folder_);
    std::ofstream(std::filesystem::path(folder_) / fmt::format("{}-{}.txt", ++count_, name))
        << fmt::format("# {:.3f} s\n{}", seconds, text);
    clock_ = {};
  }

  const char* folder_ = std::getenv("VITRAIL_DUMP");
  Stopwatch clock_;
  int count_ = 0;
};

void generate_code(Draft& draft, const Machine& machine, const DiskCache& cache) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < draft.kernels.size(); index = next++) {
      Plan::Code& code = draft.plan.codes[index];
      const Digest key = build_key(machine).add(code.symbol);
      if (std::optional<std::string> cached = cache.find(key)) {
        code.object = std::move(*cached);
        continue;
      }
      code.object = cpu::compile_kernel(draft.kernels[index], code.symbol, machine);
      cache.store(key, code.object);
    }
  };
  std::vector<std::future<void>> helpers;
  const auto threads = std::min<std::size_t>(
      {static_cast<std::size_t>(machine.workers), std::thread::hardware_concurrency(), draft.kernels.size()});
  for (std::size_t helper = 1; helper < threads; ++helper) {
    helpers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace

Draft draft_plan(const Graph& graph, const CompileOptions& options) {
  verify(graph);
  PassLog log;
  Graph simple = log.checked("lowered", lower(graph));
  std::optional<Graph> minimal = with_minimal_filtering(simple, options.winograd);
  if (minimal) simple = log.checked("winograd", std::move(*minimal));
  simple = log.checked("layouts", choose_layouts(simple, options.machine));
  if (options.fusion) simple = log.checked("registers", inline_single_uses(simple));
  simple = log.checked("recomputed", recompute_cheap_values(simple));
  simple = log.checked("staged", stage_operands(separate_outputs(simple), options.machine));
  if (!simple.symbols().empty()) simple = log.checked("widened", widen_dynamic_sums(simple, options.machine));
  add_headroom(simple);
  verify(simple);

  const PrimitiveGraph primitives(std::move(simple), options.machine);
  Tiler tiler(options);
  const std::vector<Group> groups = options.fusion ? fuse(primitives, tiler) : unfused(primitives);
  Draft draft = plan_steps(primitives, groups, tiler, options);
  for (const Output& output : graph.outputs()) {
    if (!output.overwrites) draft.plan.outputs.push_back(graph.type(output.value));
  }
  draft.plan.needs_finite_sums = minimal.has_value();
  if (minimal) draft.plan.outputs.push_back({DType::boolean, {}});
  return log.checked("kernels", std::move(draft));
}

Plan compile_plan(const Graph& graph, const CompileOptions& options) {
  const DiskCache cache(options.use_cache ? DiskCache::default_folder() : "");
  Digest key = build_key(options.machine).add(to_string(options.machine)).add(digest_of(graph));
  key.add(options.tiling).add(options.fusion).add(options.schedule).add(options.winograd);
  if (const std::optional<std::string> cached = cache.find(key)) return deserialize_plan(*cached);

  Draft draft = draft_plan(graph, options);
  generate_code(draft, options.machine, cache);
  if (options.use_cache) cache.store(key, serialize(draft.plan));
  cache.prune();
  return std::move(draft.plan);
}

}  // namespace vitrail
