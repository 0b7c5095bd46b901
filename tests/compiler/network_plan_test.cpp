#include <gmock/gmock.h>

#include "compiler/pipeline.h"
#include "compiler/schedule/assign.h"
#include "ops/attention.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/reduction.h"
#include "ops/resize.h"
#include "testing/agreement.h"

namespace vitrail::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class NetworkPlan : public ::testing::Test {
 protected:
  Tensor image(int64_t channels, int64_t side) {
    return add_input(graph, "x", {DType::f32, {1, channels, side, side}});
  }

  Tensor weight(const Shape& shape) {
    return add_constant(graph, "w", HostTensor(DType::f32, evaluate(shape, {})));
  }

  Tensor convolved(const Tensor& x, int64_t outputs, int64_t taps, int64_t groups = 1) {
    return convolution(x, weight({outputs, x.size(1) / groups, taps, taps}), {},
                       {{.before = {taps / 2}, .after = {taps / 2}}, groups});
  }

  /// With a fixed description, so that the decisions are the same on every host.
  Draft draft() const {
    CompileOptions options = uncached({.threads = 2, .target = "avx2"});
    options.machine.caches = {{"L1", 32 << 10, 64, 64}, {"L2", 1 << 20, 64, 48}, {"L3", 4 << 20, 64, 20}};
    options.winograd = Winograd::never;
    return draft_plan(graph, options);
  }

  /// The kernels that each run launches.
  std::string kernels() const {
    const Draft made = draft();
    std::string text;
    for (const Plan::Step& step : made.plan.steps) text += to_string(made.kernels[step.code]);
    return text;
  }

  static int64_t count(const std::string& text, const std::string& word) {
    int64_t found = 0;
    for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++found;
    return found;
  }

  Graph graph;
};

TEST_F(NetworkPlan, WeightsArePackedOnceAndBatchNormCostsNoPass) {
  const Tensor y = convolved(convolved(image(32, 28), 64, 1), 64, 3);
  const Tensor normed = batch_norm(y, weight({64}), weight({64}), weight({64}), weight({64}), 1e-5);
  add_output(reduce(normed, Reduction::max, {2, 3}));
  EXPECT_FALSE(draft().plan.setup.empty());
  EXPECT_THAT(kernels(), Not(HasSubstr("sqrt")));
  EXPECT_EQ(count(kernels(), "pack "), 1) << "only the input is transposed";
}

TEST_F(NetworkPlan, AWideImageBetweenConvolutionsStaysInScratch) {
  add_output(convolved(convolved(convolved(image(16, 256), 96, 1), 96, 3, 96), 16, 1));
  EXPECT_LT(make_timetable(draft().plan, {}).arena_bytes, 256 * 256 * 96);
}

TEST_F(NetworkPlan, AWindowOverAnUpsampledImageIsNotUnrolledIntoACopy) {
  const Tensor small = convolved(image(32, 16), 32, 1);
  const Tensor large = resize(small, {{2, 32}, {3, 32}}, upsample_settings(Interpolation::nearest));
  add_output(reduce(convolved(large, 32, 3), Reduction::max, {2, 3}));
  EXPECT_EQ(count(kernels(), "pack "), 1) << "only the input is transposed";
}

TEST_F(NetworkPlan, AConcatenationChoosesOutsideItsLoops) {
  add_output(concatenate({image(8, 40), image(24, 40), image(5, 40)}, 1));
  EXPECT_THAT(kernels(), Not(HasSubstr("select")));
}

TEST_F(NetworkPlan, ComputedKeysGoThroughAttentionInBlocks) {
  const Tensor x = add_input(graph, "x", {DType::f32, {1, 2048, 128}});
  const auto heads = [&] { return reshape(matmul(x, weight({128, 128})), {1, 2048, 2, 64}); };
  add_output(attention(heads(), heads(), heads(), {.causal = true}));
  const std::string text = kernels();
  ASSERT_THAT(text, HasSubstr("  if ["));
  EXPECT_GE(count(text.substr(text.find("  if [")), "product "), 2) << "masked tiles skip both products";
  EXPECT_LT(make_timetable(draft().plan, {}).scratch_bytes, 1 << 20);
}

TEST_F(NetworkPlan, AFewDynamicRowsAreTiledAsMore) {
  const Index rows = graph.add_symbol({"rows", 12});
  add_output(matmul(add_input(graph, "x", {DType::f32, {rows, 512}}), weight({512, 2048})));
  const Plan plan = draft().plan;
  EXPECT_GE(make_timetable(plan, {12}).tasks.size(), 2);
  EXPECT_LE(make_timetable(plan, {72}).tasks.size(), 2 * make_timetable(plan, {12}).tasks.size());
}

}  // namespace
}  // namespace vitrail::testing
