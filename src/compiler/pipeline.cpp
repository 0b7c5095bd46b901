#include "compiler/pipeline.h"

#include <atomic>
#include <future>

#include "compiler/cache.h"
#include "compiler/cpu/codegen.h"
#include "compiler/simplify/inline.h"
#include "graph/transform.h"
#include "graph/verify.h"

namespace vitrail {
namespace {

Digest build_key(const Machine& machine) { return Digest::of(compiler_sources_digest()).add(machine.features).add(machine.vector_registers); }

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
  for (int helper = 1; helper < std::min<int64_t>(machine.workers, std::ssize(draft.kernels)); ++helper) {
    helpers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace

Draft draft_plan(const Graph& graph, const CompileOptions& options) {
  verify(graph);
  Graph simple = inline_views(lower(graph));
  if (options.fusion) simple = inline_single_uses(simple);
  simple = stage_products(separate_outputs(simple), options.machine);
  verify(simple);

  const PrimitiveGraph primitives(std::move(simple), options.machine);
  Tiler tiler(options);
  const std::vector<Group> groups = options.fusion ? fuse(primitives, tiler) : unfused(primitives);
  return plan_steps(primitives, groups, tiler, options);
}

Plan compile_plan(const Graph& graph, const CompileOptions& options) {
  const DiskCache cache(options.use_cache ? DiskCache::default_folder() : "");
  Digest key = build_key(options.machine).add(to_string(options.machine)).add(digest_of(graph));
  key.add(options.tiling).add(options.fusion).add(options.schedule);
  if (const std::optional<std::string> cached = cache.find(key)) return deserialize_plan(*cached);

  Draft draft = draft_plan(graph, options);
  generate_code(draft, options.machine, cache);
  if (options.use_cache) cache.store(key, serialize(draft.plan));
  cache.prune();
  return std::move(draft.plan);
}

}  // namespace vitrail
