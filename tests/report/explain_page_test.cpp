#include "report/explain_page.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/softmax.h"
#include "storage/json_file.h"
#include "testing/agreement.h"

namespace vitrail::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Le;
using ::testing::Not;

std::string page_of(const Graph& graph, const CompileOptions& options,
                    const std::vector<int64_t>& sizes = {}) {
  Random random(1);
  const std::vector<HostTensor> arguments = random_arguments(random, graph, sizes);
  const Program program(graph, options);
  const auto run = [&](Timeline& timeline) { program.run(arguments, {.timeline = &timeline}); };
  return explain_page("title", profile_of(program, options.machine, sizes, run));
}

Json data_in(const std::string& page) {
  const std::size_t start = page.find('>', page.find("<script id=\"data\"")) + 1;
  return Json::parse(page.substr(start, page.find("</script>", start) - start));
}

std::vector<std::string> levels_in(const Json& data) {
  std::vector<std::string> levels;
  for (const Json& kernel : data["kernels"]) {
    for (const Json& tensor : kernel["tensors"]) levels.push_back(tensor["level"]);
  }
  return levels;
}

TEST(ExplainPage, CountsAProductsOperationsAtTheSizesOfTheRun) {
  Graph graph;
  const Index rows = graph.add_symbol({"rows", 500});
  add_output(
      matmul(add_input(graph, "a", {DType::f32, {rows, 64}}), add_input(graph, "b", {DType::f32, {64, 96}})));
  const Json data = data_in(page_of(graph, uncached(), {40}));
  double operations = 0;
  std::size_t tasks = 0;
  for (const Json& step : data["steps"]) {
    operations += data["kernels"][step["kernel"].get<int>()]["operations"].get<double>();
    tasks += step["tasks"].get<std::size_t>();
  }
  EXPECT_EQ(operations, 2 * 40 * 64 * 96);
  EXPECT_EQ(data["tasks"].size(), tasks);
  for (const Json& task : data["tasks"])
    EXPECT_THAT(task["start"].get<double>(), AllOf(Ge(0), Le(task["end"].get<double>())));
}

TEST(ExplainPage, ShowsWhereFusionKeepsIntermediates) {
  Graph graph;
  const Tensor x = add_input(graph, "x", {DType::f32, {300, 200}});
  const Tensor y = gelu(x);
  add_output(y * y);
  add_output(y + x);
  const Tensor z = add_input(graph, "z", {DType::f32, {400, 100}});
  add_output(softmax(z));
  const std::vector<std::string> fused = levels_in(data_in(page_of(graph, uncached())));
  EXPECT_THAT(fused, AllOf(Contains("registers"), Contains("L1")));
  CompileOptions unfused = uncached();
  unfused.fusion = false;
  EXPECT_THAT(levels_in(data_in(page_of(graph, unfused))), ::testing::Each("memory"));
}

TEST(ExplainPage, EdgesAndTrafficFollowTheData) {
  Graph graph;
  const Tensor x = add_input(graph, "x", {DType::f32, {50, 50}});
  const Tensor first = add_node(graph, Scan{x.id(), 0})[0];
  const Tensor second = add_node(graph, Scan{first.id(), 1})[0];
  add_output(first + second);
  const Json data = data_in(page_of(graph, uncached()));
  ASSERT_EQ(data["steps"].size(), 3);
  EXPECT_THAT(data["steps"][0]["sources"], ElementsAre());
  EXPECT_THAT(data["steps"][1]["sources"], ElementsAre(0));
  EXPECT_THAT(data["steps"][2]["sources"], ElementsAre(0, 1));
  EXPECT_EQ(data["kernels"][data["steps"][2]["kernel"].get<int>()]["bytes"], 3 * 50 * 50 * 4);
}

TEST(ExplainPage, NamesStayText) {
  const std::string name = "</script><!--<b>\"{data}";
  Graph graph;
  graph.set_label(name + "\xff");
  add_output(gelu(add_input(graph, "x", {DType::f32, {5}})));
  const std::string page = page_of(graph, uncached());
  EXPECT_THAT(page, Not(HasSubstr("<b>")));
  EXPECT_EQ(data_in(page)["steps"][0]["label"], name + "\uFFFD");
}

}  // namespace
}  // namespace vitrail::testing
