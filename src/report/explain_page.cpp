#include "report/explain_page.h"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "graph/signature.h"
#include "storage/json_file.h"

namespace vitrail {
namespace {

using Place = KernelSummary::Place;
using Sizes = std::span<const int64_t>;

/// A scratch tile is in the innermost cache that holds it beside the kernel's smaller tiles, which are used
/// more often.
std::string level_of(const KernelSummary::Tensor& tensor, const KernelSummary& kernel, const Machine& machine,
                     Sizes sizes) {
  if (tensor.place == Place::registers) return "registers";
  if (tensor.place == Place::memory) return "memory";
  int64_t footprint = 0;
  for (const KernelSummary::Tensor& other : kernel.tensors) {
    const int64_t bytes = byte_count(other.buffer, sizes);
    if (other.place == Place::scratch && bytes <= byte_count(tensor.buffer, sizes)) footprint += bytes;
  }
  const auto cache = std::ranges::find_if(machine.caches,
                                          [&](const MemoryLevel& level) { return footprint <= level.bytes; });
  return cache == machine.caches.end() ? "memory" : cache->name;
}

Json member_json(const KernelSummary::Member& member) {
  const std::string detail = member.register_rows == 0
                                 ? ""
                                 : fmt::format("{}, {} × {} sums in registers", name_of(member.operand_type),
                                               member.register_rows, member.register_columns);
  return {{"kind", member.kind}, {"axes", member.axes}, {"detail", detail}};
}

Json kernel_json(const Plan::Code& code, const Profile& profile) {
  const KernelSummary& summary = code.summary;
  const Sizes sizes = profile.timetable.sizes;
  Json axes = Json::array();
  for (const KernelSummary::Axis& axis : summary.axes) {
    axes.push_back({{"name", axis.name},
                    {"extent", evaluate(axis.extent, {.symbols = sizes})},
                    {"task_tile", axis.task_tile},
                    {"loop_tile", axis.loop_tile}});
  }
  Json members = Json::array();
  for (const KernelSummary::Member& member : summary.members) members.push_back(member_json(member));
  Json tensors = Json::array();
  for (const KernelSummary::Tensor& tensor : summary.tensors) {
    const std::vector<int64_t> shape = evaluate(tensor.buffer.shape, {.symbols = sizes});
    tensors.push_back(
        {{"level", level_of(tensor, summary, profile.machine, sizes)},
         {"type", fmt::format("{}[{}]", name_of(tensor.buffer.element), fmt::join(shape, ", "))},
         {"bytes", byte_count(tensor.buffer, sizes)},
         {"producer", tensor.producer},
         {"readers", tensor.readers}});
  }
  return {{"axes", axes},
          {"members", members},
          {"tensors", tensors},
          {"operations", operation_count(summary, sizes)},
          {"bytes", memory_traffic(summary, sizes)},
          {"modelled_seconds", code.modelled_cycles / profile.hertz}};
}

/// For each step, those whose results it reads. Its dependencies would also list the waits that let it reuse
/// memory.
std::vector<std::set<int>> sources_of_steps(const Plan& plan) {
  std::vector<std::set<int>> sources(plan.steps.size());
  std::map<int, int> writer_of_storage;
  for (int index = 0; index < plan.steps.size(); ++index) {
    const Plan::Step& step = plan.steps[index];
    std::vector<int> written;
    std::size_t argument = 0;
    for (const KernelSummary::Tensor& tensor : plan.codes[step.code].summary.tensors) {
      if (tensor.place != Place::memory) continue;
      const int storage = step.arguments.at(argument++);
      if (tensor.producer >= 0) {
        written.push_back(storage);
      } else if (writer_of_storage.contains(storage)) {
        sources[index].insert(writer_of_storage[storage]);
      }
    }
    for (const int storage : written) writer_of_storage[storage] = index;
  }
  return sources;
}

Json steps_json(const Profile& profile) {
  const std::vector<std::set<int>> sources = sources_of_steps(profile.plan);
  const std::vector<double> seconds = step_seconds(profile.timetable, profile.timeline);
  Json steps = Json::array();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    steps.push_back({{"label", profile.plan.steps[i].label},
                     {"kernel", profile.plan.steps[i].code},
                     {"sources", sources[i]},
                     {"tasks", profile.timetable.steps[i].task_count},
                     {"seconds", seconds[i] / profile.plan.workers}});
  }
  return steps;
}

Json tasks_json(const Profile& profile) {
  Timeline timeline = profile.timeline;
  std::ranges::sort(timeline, {}, &TaskRecord::start);
  Json tasks = Json::array();
  for (const TaskRecord& record : timeline) {
    tasks.push_back({{"step", profile.timetable.tasks[record.task].step},
                     {"worker", record.worker},
                     {"start", record.start},
                     {"end", record.end}});
  }
  return tasks;
}

Json machine_json(const Profile& profile) {
  const Machine& machine = profile.machine;
  const auto limit = [&](std::string_view name, double per_cycle) {
    return Json{{"name", name}, {"rate", per_cycle * profile.hertz}};
  };
  std::map<int, DType> operands_by_speed{{1, DType::f32}};
  for (const Plan::Code& code : profile.plan.codes) {
    for (const KernelSummary::Member& member : code.summary.members) {
      if (member.products_per_lane > 1)
        operands_by_speed.emplace(member.products_per_lane, member.operand_type);
    }
  }
  Json result{{"name", machine.name}, {"workers", machine.workers}};
  for (const auto& [speed, type] : operands_by_speed)
    result["peaks"].push_back(limit(name_of(type), speed * flops_per_cycle(machine)));
  for (const MemoryLevel& cache : machine.caches) {
    result["caches"].push_back({{"name", cache.name}, {"bytes", cache.bytes}});
    // Whatever passes from one kernel to the next has left the first level.
    if (&cache != &machine.caches.front())
      result["bandwidths"].push_back(limit(cache.name, cache.bytes_per_cycle * machine.workers));
  }
  result["bandwidths"].push_back(limit("memory", machine.memory_bytes_per_cycle * machine.workers));
  return result;
}

/// JSON that cannot end the script element that holds it, or start a comment there.
std::string embeddable(const Json& data) {
  std::string text;
  for (const char letter : to_json_line(data))
    text += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  return text;
}

}  // namespace

std::string explain_page(std::string_view title, const Profile& profile) {
  Json kernels = Json::array();
  for (const Plan::Code& code : profile.plan.codes) kernels.push_back(kernel_json(code, profile));
  const Json data{{"title", title},
                  {"machine", machine_json(profile)},
                  {"kernels", kernels},
                  {"steps", steps_json(profile)},
                  {"tasks", tasks_json(profile)},
                  {"setup_steps", profile.plan.setup.size()},
                  {"arena_bytes", profile.timetable.arena_bytes},
                  {"scratch_bytes", profile.timetable.scratch_bytes}};
  constexpr std::string_view placeholder = "{data}";
  std::string page(explain_page_template());
  return page.replace(page.find(placeholder), placeholder.size(), embeddable(data));
}

}  // namespace vitrail
