#include "compiler/schedule/steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "compiler/fusion/propagate.h"
#include "compiler/kernel/build.h"
#include "compiler/schedule/in_place.h"
#include "compiler/schedule/summary.h"
#include "graph/tensor.h"

namespace vitrail {
namespace {

using Storage = Plan::Storage;

std::string label_of(const PrimitiveGraph& source, const Group& nodes) {
  std::vector<std::string> labels;
  for (const int node : nodes) {
    const std::string& label = source.graph.nodes()[node].label;
    if (!label.empty() && std::ranges::count(labels, label) == 0) labels.push_back(label);
  }
  return fmt::format("{}", fmt::join(labels, ", "));
}

/// A graph whose steps are being added, and where its values are.
struct Job {
  const PrimitiveGraph& source;
  std::vector<int> storage_of;  ///< By value; -1 until it has one.
};

class StepPlanner {
 public:
  StepPlanner(Tiler& tiler, const CompileOptions& options) : tiler_(tiler), options_(options) {
    draft_.plan.workers = options.machine.workers;
    draft_.plan.barriers = !options.schedule;
  }

  Draft plan(const PrimitiveGraph& source, std::vector<Group> groups) {
    const auto is_constant = [&](const Group& nodes) { return source.primitives[nodes[0]].is_constant; };
    const auto setup_count = std::ranges::stable_partition(groups, is_constant).begin() - groups.begin();
    const Graph& graph = source.graph;
    Job job{source, std::vector<int>(graph.value_count(), -1)};
    for (int position = 0; position < graph.inputs().size(); ++position) {
      job.storage_of[graph.inputs()[position]] = add_storage({Storage::Kind::input, position});
    }
    int returned = 0;
    for (const Output& output : graph.outputs()) {
      if (output.overwrites) {
        updated_input_[output.value] = graph.inputs()[*output.overwrites];
      } else {
        job.storage_of[output.value] = add_storage({Storage::Kind::output, returned++});
      }
    }
    start_scatters_in_outputs(job);
    last_reader_.assign(graph.value_count(), -1);
    for (int index = 0; index < groups.size(); ++index) {
      for (const int node : groups[index]) {
        for (const ValueId operand : source.primitives[node].operands) last_reader_[operand] = index;
      }
    }

    const auto add_group = [&](int index) {
      const TileGraph group = *propagate_tiles(source, groups[index], options_.machine);
      add_step(job, groups[index], group, place_results(job, group, index));
    };
    const std::vector<int> folded = place_folded_values(job);
    for (int index = 0; index < setup_count; ++index) add_group(index);
    finish_setup(folded);
    for (auto index = static_cast<int>(setup_count); index < groups.size(); ++index) add_group(index);
    for (const auto& [value, input] : updated_input_) {
      if (job.storage_of[value] != job.storage_of[input]) add_copy(job, value, job.storage_of[input]);
    }
    return std::move(draft_);
  }

 private:
  struct Built {
    int code = 0;
    std::vector<kernel::Argument> arguments;
  };

  /// The last step to write a storage, and those that have read it since.
  struct History {
    int writer = -1;
    std::vector<Cut> written_tiles;
    std::vector<int> readers;
  };

  int add_storage(Storage storage) {
    draft_.plan.storages.push_back(std::move(storage));
    histories_.emplace_back();
    return static_cast<int>(histories_.size()) - 1;
  }

  /// The base of a scatter that gives an output is computed in that output's place, and so is not copied.
  static void start_scatters_in_outputs(Job& job) {
    const PrimitiveGraph& source = job.source;
    for (const Node& node : source.graph.nodes() | std::views::reverse) {
      const auto* scatter = std::get_if<Scatter>(&node.operation);
      if (scatter == nullptr || job.storage_of[scatter->base] >= 0 || source.is_output[scatter->base])
        continue;
      if (source.users[scatter->base].size() == 1 && !source.producer(scatter->base).is_constant &&
          can_scatter_in_place(source.graph, *scatter)) {
        job.storage_of[scatter->base] = job.storage_of[node.results[0]];
      }
    }
  }

  /// What is computed from constants and read by each run becomes a further input. Returns those storages.
  std::vector<int> place_folded_values(Job& job) {
    const PrimitiveGraph& source = job.source;
    std::vector<int> folded;
    for (ValueId value = 0; value < source.graph.value_count(); ++value) {
      const auto runs_each_time = [&](int user) { return !source.primitives[user].is_constant; };
      if (job.storage_of[value] >= 0 || !source.producer(value).is_constant ||
          std::ranges::none_of(source.users[value], runs_each_time)) {
        continue;
      }
      const auto position = static_cast<int>(source.graph.inputs().size() + folded.size());
      folded.push_back(job.storage_of[value] = add_storage({Storage::Kind::input, position}));
    }
    return folded;
  }

  void finish_setup(const std::vector<int>& folded) {
    Plan& plan = draft_.plan;
    plan.setup = std::exchange(plan.steps, {});
    for (const int storage : folded)
      plan.folded_bytes.push_back(plan.storages[storage].bytes.constant_part());
    std::ranges::fill(histories_, History{});
  }

  /// Gives results the storage of values that die in this group. Returns the members that write in place.
  Mask place_results(Job& job, const TileGraph& group, int position) {
    Mask in_place = 0;
    std::vector<ValueId> taken;
    for (int result = 0; result < group.tensors.size(); ++result) {
      const TileGraph::Tensor& tensor = group.tensors[result];
      if (tensor.producer < 0 || !tensor.stored) continue;
      if (const int home = job.storage_of[tensor.value]; home >= 0) {
        const auto* scatter = std::get_if<Scatter>(&job.source.graph.producer(tensor.value).operation);
        if (scatter != nullptr && job.storage_of[scatter->base] == home) in_place |= bit(tensor.producer);
        continue;
      }
      const auto try_over = [&](ValueId old_value) {
        const int operand = group.tensor_of(old_value);
        if (job.storage_of[tensor.value] >= 0 || last_reader_[old_value] > position ||
            std::ranges::count(taken, old_value) > 0)
          return;
        if (operand >= 0 && !can_overwrite(job.source, group, result, operand)) return;
        job.storage_of[tensor.value] = job.storage_of[old_value];
        taken.push_back(old_value);
        if (operand >= 0) in_place |= bit(tensor.producer);
      };
      if (const auto update = updated_input_.find(tensor.value); update != updated_input_.end()) {
        try_over(update->second);
        continue;
      }
      for (const TileGraph::Tensor& operand : group.tensors) {
        if (operand.producer < 0 && !job.source.is_output[operand.value] &&
            draft_.plan.storages[job.storage_of[operand.value]].kind == Storage::Kind::arena) {
          try_over(operand.value);
        }
      }
    }
    return in_place;
  }

  const Built& build(const PrimitiveGraph& source, const Group& nodes, const TileGraph& group,
                     Mask in_place) {
    const auto [entry, added] = built_.try_emplace(group_form(source, nodes).add(in_place));
    if (!added) return entry->second;
    const Tiling& tiling = *tiler_.tile(source, nodes);
    kernel::BuiltKernel built = kernel::build_kernel(source, group, tiling, in_place, options_.machine);
    const std::string symbol = "kernel_" + Digest::of(to_string(built.kernel)).hex();
    const auto [code, is_new] = code_of_symbol_.emplace(symbol, static_cast<int>(draft_.kernels.size()));
    if (is_new) {
      draft_.plan.codes.push_back({symbol,
                                   {},
                                   built.kernel.grid,
                                   built.kernel.scratch_bytes,
                                   summary_of(group, tiling, built.kernel, options_.machine),
                                   tiling.cycles});
      draft_.kernels.push_back(std::move(built.kernel));
    }
    return entry->second = {code->second, std::move(built.arguments)};
  }

  void note_read(Plan::Step& step, int storage, const std::vector<Interval>& region) {
    History& history = histories_[storage];
    history.readers.push_back(static_cast<int>(draft_.plan.steps.size()));
    if (history.writer < 0) return;
    Plan::Dependency dependency{history.writer};
    for (const Cut& cut : history.written_tiles) {
      dependency.first.push_back(region[cut.axis].low / cut.tile);
      dependency.last.push_back(region[cut.axis].high / cut.tile);
    }
    step.dependencies.push_back(std::move(dependency));
  }

  void note_write(Plan::Step& step, int storage, const std::vector<Cut>& written_tiles) {
    const int index = static_cast<int>(draft_.plan.steps.size());
    for (const int reader : histories_[storage].readers) {
      if (reader != index) step.dependencies.push_back({reader});
    }
    histories_[storage] = {index, written_tiles, {}};
  }

  void keep_calls_in_order(Plan::Step& step) {
    if (last_call_ >= 0) step.dependencies.push_back({last_call_});
    last_call_ = static_cast<int>(draft_.plan.steps.size());
  }

  void add_step(Job& job, const Group& nodes, const TileGraph& group, Mask in_place) {
    const Built& built = build(job.source, nodes, group, in_place);
    Plan::Step step{label_of(job.source, nodes), built.code};
    std::map<int, std::vector<int>> partials;  // By member.
    for (const kernel::Argument& argument : built.arguments) {
      const TileGraph::Tensor& tensor = group.tensors[argument.tensor];
      int& home = job.storage_of[tensor.value];
      if (argument.partial_rank > 0) {
        partials[tensor.producer].push_back(
            step.arguments.emplace_back(add_storage({.bytes = argument.bytes})));
        continue;
      }
      if (home < 0) home = add_storage({});
      if (tensor.producer >= 0) draft_.plan.storages[home].bytes = argument.bytes;
      step.arguments.push_back(home);
      if (tensor.producer < 0) note_read(step, home, argument.region);
    }
    for (std::size_t i = 0; i < built.arguments.size(); ++i) {
      if (group.tensors[built.arguments[i].tensor].producer >= 0)
        note_write(step, step.arguments[i], built.arguments[i].written_tiles);
    }
    if (group.members[0].primitive->external) keep_calls_in_order(step);
    draft_.plan.steps.push_back(std::move(step));

    for (const auto& [member, storages] : partials) {
      Shape counts;
      const std::vector<Cut>& tasks = tiler_.tile(job.source, nodes)->tasks;
      for (std::size_t dim = 0; dim < tasks.size(); ++dim) {
        if (has(group.members[member].reduced, tasks[dim].axis))
          counts.push_back(draft_.plan.codes[built.code].grid[dim]);
      }
      add_combination(job, group.members[member].node, storages, counts);
    }
  }

  /// Adds the step of a graph with one node besides its inputs. Returns the storage of each output.
  std::vector<int> add_helper(Graph graph, std::vector<int> storage_of) {
    const PrimitiveGraph source(std::move(graph), options_.machine);
    const Group nodes{static_cast<int>(source.primitives.size()) - 1};
    Job job{source, std::move(storage_of)};
    add_step(job, nodes, *propagate_tiles(source, nodes, options_.machine), 0);
    return {job.storage_of.begin() + static_cast<int>(source.graph.inputs().size()), job.storage_of.end()};
  }

  void add_combination(Job& job, int node, std::vector<int> storages, const Shape& counts) {
    const Node& original = job.source.graph.nodes()[node];
    const Shape& shape = job.source.graph.type(original.results[0]).shape;
    const int rank = static_cast<int>(shape.size());
    Graph graph = job.source.graph.empty_like();
    graph.set_label(original.label);
    Compute total{join(shape, counts), rank, {}, job.source.primitives[node].compute.combiner};
    for (const ValueId result : original.results) {
      const Tensor partial =
          add_input(graph, "", {job.source.graph.type(result).element, join(counts, shape)});
      total.terms.push_back(
          partial.at(join(axis_range(rank, static_cast<int>(counts.size())), axis_range(0, rank))));
      storages.push_back(job.storage_of[result]);
    }
    for (const Tensor& result : add_node(graph, std::move(total))) add_output(result);
    const std::vector<int> homes = add_helper(std::move(graph), std::move(storages));
    for (std::size_t i = 0; i < homes.size(); ++i) job.storage_of[original.results[i]] = homes[i];
  }

  void add_copy(const Job& job, ValueId value, int destination) {
    Graph graph = job.source.graph.empty_like();
    graph.set_label("update");
    const Tensor source = add_input(graph, "", job.source.graph.type(value));
    add_output(compute(graph, source.shape(), [&](const Axes& i) { return source.at(i); }));
    add_helper(std::move(graph), {job.storage_of[value], destination});
  }

  Tiler& tiler_;
  const CompileOptions& options_;
  Draft draft_;
  std::vector<History> histories_;            ///< By storage.
  std::vector<int> last_reader_;              ///< By value: a position among the groups.
  std::map<ValueId, ValueId> updated_input_;  ///< By the value that overwrites it.
  int last_call_ = -1;                        ///< The latest step that calls the host.
  std::map<Digest, Built> built_;
  std::map<std::string, int> code_of_symbol_;
};

}  // namespace

Draft plan_steps(const PrimitiveGraph& source, const std::vector<Group>& groups, Tiler& tiler,
                 const CompileOptions& options) {
  return StepPlanner(tiler, options).plan(source, groups);
}

}  // namespace vitrail
