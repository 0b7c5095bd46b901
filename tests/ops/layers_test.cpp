#include <gtest/gtest.h>

#include <cmath>

#include "ops/attention.h"
#include "ops/elementwise.h"
#include "ops/likelihood.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/quantization.h"
#include "ops/random.h"
#include "ops/reduction.h"
#include "ops/rotary.h"
#include "testing/operators.h"

namespace vitrail::testing {
namespace {

TEST(Norms, ShareStatisticsAsTheirNamesSay) {
  // Far from zero, as [batch, channel, position].
  const std::vector<Literal> x{
      {{1e6, 1e6 + 2, 1e6 + 4, 1e6 + 6, 1e6 + 4, 1e6 + 6, 1e6, 1e6 + 2}, Sizes{2, 2, 2}}, {{1, 10}}};
  const double near = 1 / std::sqrt(5);
  const double far = 3 * near;
  expect_values(x, [](const Tensors& t) { return instance_norm(t[0], t[1], t[1], 0).output; },
                {{0, 2, 0, 20, 0, 2, 0, 20}});
  expect_values(x, [](const Tensors& t) { return group_norm(t[0], 1, {}, {}, 0).output; },
                {{-far, -near, near, far, near, far, -far, -near}});
  expect_values(x, [](const Tensors& t) { return training_batch_norm(t[0], {}, {}, 0).variance; },
                {{5, 5}, Sizes{2}});
  const std::vector<Literal> y{{{3, 4}, Sizes{1, 2}}, {{1, 4}}};
  expect_values(y, [](const Tensors& t) { return batch_norm(t[0], t[1], t[1], t[1], t[1], 0); }, {{3, 4}});
  expect_values(y, [](const Tensors& t) { return rms_norm(t[0], {1}, t[1], 12.5).output; }, {{0.6, 3.2}});
  expect_values(y, [](const Tensors& t) { return lp_normalize(t[0], 1, 2); }, {{0.6, 0.8}});
  expect_values(y, [](const Tensors& t) { return local_response_norm(t[0], {2, 2, 0.5, 0}); }, {{0.6, 1}});
}

TEST(Norms, AreSound) {
  const std::vector<Sizes> shapes{{-2, 6, -5}, {6}, {6}};
  expect_sound(shapes, [](const Tensors& t) { return group_norm(t[0], 2, t[1], t[2], 1e-3).output; });
  expect_sound(shapes, [](const Tensors& t) { return training_batch_norm(t[0], {}, t[2], 1e-3).output; });
  expect_sound(shapes, [](const Tensors& t) { return batch_norm(t[0], t[1], {}, t[2], t[1] * t[1], 1); });
  expect_sound(shapes, [](const Tensors& t) { return rms_norm(t[0], {1, 2}, {}, 1e-3).output; });
  expect_sound(shapes, [](const Tensors& t) { return log_softmax(t[0], 1); });
}

TEST(Softmax, OfMinusInfinityIsZeroOnlyIfSafe) {
  const std::vector<Literal> x{{{-INFINITY, 500, -INFINITY, 500}, Sizes{2, 2}}};
  expect_values(x, [](const Tensors& t) { return softmax(t[0], 0); }, {{NAN, 0.5, NAN, 0.5}});
  expect_values(x, [](const Tensors& t) { return safe_softmax(t[0], 0); }, {{0, 0.5, 0, 0.5}});
}

TEST(Softmax, KeepsALogProbabilityNearZero) {
  expect_values({{{0, -18, -18}}, {{std::exp(18)}}},
                [](const Tensors& t) { return slice(log_softmax(t[0]), 0, 0, 1) * t[1]; }, {{-2}});
}

TEST(MaskedAttention, IsASafeSoftmaxBetweenProducts) {
  // The first query sees nothing, and the others see scattered keys that are not after them.
  const auto seen = [](const Axes& i) {
    return Scalar::inside(Axes{i[0] - 1, ((i[0] + i[1]) % 3) - 1, i[0] + 60 - i[1]});
  };
  const std::vector<Sizes> shapes{{-2, -5, 2, 4}, {-2, -70, 1, 4}, {-2, -70, 1, 3}};
  for (const bool additive : {false, true}) {
    const auto mask = [&](const Tensors& t, bool floats) {
      return compute(t[0].graph(), {t[0].size(1), t[1].size(1)}, [&](const Axes& i) {
        return floats ? select(seen(i), additive ? real(i[1] % 5) : 0, -INFINITY) : seen(i);
      });
    };
    const Build fused = [&](const Tensors& t) {
      return attention(t[0], t[1], t[2], {.causal = true, .scale = 1, .first_query_position = 60},
                       mask(t, additive));
    };
    const Build difference = [&](const Tensors& t) {
      const auto by_head = [](const Tensor& x) { return move_dimension(x, 2, 1); };
      const Tensor scores = matmul(by_head(t[0]), by_head(t[1]), {.transpose_right = true}) + mask(t, true);
      return by_head(fused(t)) - matmul(safe_softmax(scores), by_head(t[2]));
    };
    expect_reference(shapes, difference, [](const std::vector<HostTensor>&, const Sizes&) { return 0; });
    expect_sound(shapes, fused);
  }
}

TEST(MaskedAttention, GivesItsLogSums) {
  expect_values({{{1, 2}, Sizes{1, 2, 1, 1}}, {{0, 0, 1, 1}, Sizes{2, 2}, DType::boolean}},
                [](const Tensors& t) { return attention_with_log_sums(t[0], t[0], t[0], {}, t[1]).log_sums; },
                {{0, std::log(std::exp(2) + std::exp(4))}, Sizes{1, 1, 2}});
}

TEST(Quantization, RoundsToEvenAndSaturates) {
  const Literal scales{{2, 0.5}};
  const Literal zeros{{0, 100}, {}, DType::i8};
  const Literal codes{{2, 2, 127, -128}, Sizes{2, 2}, DType::i8};
  expect_values(
      {{{3, 5, 20, -200}, Sizes{2, 2}}, scales, zeros},
      [](const Tensors& t) { return quantize(t[0], t[1], t[2], DType::i8, {0}); }, codes);
  expect_values({codes, scales, zeros}, [](const Tensors& t) { return dequantize(t[0], t[1], t[2], {0}); },
                {{4, 4, 13.5, -114}});
  expect_values({{{1, 2, 3}, {}, DType::u8}, scales},
                [](const Tensors& t) { return dequantize(t[0], t[1], {}, {0, 2}); }, {{2, 4, 1.5}});
  expect_values({{{-10, 0, 500}}}, [](const Tensors& t) { return quantize_dynamically(t[0]).values; },
                {{0, 5, 255}, {}, DType::u8});
}

TEST(Likelihood, WeighsAndIgnoresTargets) {
  const std::vector<Literal> x{
      {{-1, -2, -INFINITY, -4, -5, -6}, Sizes{3, 2}}, {{1, -100, 0}, {}, DType::i64}, {{1, 3}}};
  const auto loss = [](LikelihoodSettings settings) {
    return [=](const Tensors& t) { return negative_log_likelihood(t[0], t[1], t[2], settings).loss; };
  };
  expect_values(x, loss({LossReduction::none, -100}), {{6, 0, 5}});
  expect_values(x, loss({LossReduction::mean, -100}), {{2.75}, Sizes{}});
  expect_refusal(x, loss({}), "an index is out of range");
}

TEST(Rotary, TurnsPairs) {
  // The first pair turns a quarter, and the second a half.
  const std::vector<Literal> x{{{1, 2, 3, 4, 5}}, {{0, -1}}, {{1, 0}}};
  expect_values(x, [](const Tensors& t) { return rotary_embedding(t[0], t[1], t[2]); }, {{-3, -2, 1, -4, 5}});
  expect_values(x, [](const Tensors& t) { return rotary_embedding(t[0], t[1], t[2], true); },
                {{-2, 1, -3, -4, 5}});
  expect_sound({{-2, -3, 10}}, [](const Tensors& t) {
    const Tensor table =
        compute(t[0].graph(), {t[0].size(1), 4}, [](const Axes& i) { return real(i[0] + i[1]) * 0.125; });
    return rotary_embedding(t[0], table, table * table);
  });
}

TEST(RandomTensors, HaveTheRightMoments) {
  // With a million draws, each mean is within 0.005 of its expectation by a wide margin.
  const auto expect_mean = [](const std::function<Tensor(const Tensor&)>& draw, double mean) {
    expect_values({{{7}, {}, DType::i64}},
                  [&](const Tensors& t) {
                    return elementwise(reduce(draw(t[0]), Reduction::mean, {0, 1}),
                                       [](const Scalar& e) { return round(e * 100) / 100; });
                  },
                  {{mean}});
  };
  const Shape shape{1000, 1000};
  expect_mean(
      [&](const Tensor& seed) { return random_uniform(seed, 0, shape) * random_uniform(seed, 1, shape); },
      0.25);
  expect_mean([&](const Tensor& seed) { return random_normal(seed, 0, shape); }, 0);
  expect_mean([&](const Tensor& seed) { return variance(random_normal(seed, 0, shape), {0}, 1); }, 1);
  expect_mean([&](const Tensor& seed) { return dropout(full(seed.graph(), shape, 1), 0.3, seed).output; }, 1);
  expect_mean(
      [&](const Tensor& seed) {
        return cast(dropout(full(seed.graph(), shape, 1), 0.3, seed).kept, DType::f32);
      },
      0.7);
}

}  // namespace
}  // namespace vitrail::testing
