#pragma once

#include "compiler/options.h"
#include "compiler/schedule/steps.h"

namespace vitrail {

/// Runs every pass up to the kernel IR.
Draft draft_plan(const Graph& graph, const CompileOptions& options);

/// Compiles a graph for `options.machine`, which need not be this one, or takes the plan from the cache.
Plan compile_plan(const Graph& graph, const CompileOptions& options);

}  // namespace vitrail
