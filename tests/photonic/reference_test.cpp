#include "photonic/reference/reference.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "photonic/core_trials.h"
#include "photonic/reference/clements.h"
#include "support/error.h"

namespace vitrail::photonic::reference {
namespace {

/// Gaussian rows, made orthonormal.
std::vector<Field> random_unitary(int64_t size) {
  std::mt19937 random(size);
  std::normal_distribution<double> normal;
  std::vector<Field> rows(size * size);
  for (int64_t row = 0; row < size; ++row) {
    const std::span<Field> last(&rows[row * size], size);
    for (Field& element : last) element = {normal(random), normal(random)};
    for (int64_t other = 0; other <= row; ++other) {
      Field overlap = 0;
      for (int64_t i = 0; i < size; ++i) overlap += std::conj(rows[(other * size) + i]) * last[i];
      for (int64_t i = 0; i < size; ++i) {
        last[i] = other < row ? last[i] - (overlap * rows[(other * size) + i]) : last[i] / std::sqrt(overlap);
      }
    }
  }
  return rows;
}

void expect_rebuilt(const std::vector<Field>& unitary, int64_t size) {
  const ClementsMesh mesh = decompose_unitary(unitary, size);
  for (int64_t column = 0; column < size; ++column) {
    std::vector<Field> fields(size);
    fields[column] = 1;
    mesh.propagate(fields);
    for (int64_t row = 0; row < size; ++row)
      EXPECT_LT(std::abs(fields[row] - unitary[(row * size) + column]), 1e-11);
  }
}

TEST(Clements, RebuildsRandomUnitaries) {
  for (const int64_t size : {1, 2, 3, 4, 7, 32}) expect_rebuilt(random_unitary(size), size);
}

TEST(Clements, RebuildsPermutations) {
  std::vector<int> order{0, 1, 2, 3};
  do {
    std::vector<Field> matrix(16);
    for (int row = 0; row < 4; ++row) matrix[(row * 4) + order[row]] = 1;
    expect_rebuilt(matrix, 4);
  } while (std::ranges::next_permutation(order).found);
}

TEST(Clements, IsARectangleAsDeepAsItIsWide) {
  for (const int64_t size : {7, 12}) {
    const ClementsMesh mesh = decompose_unitary(random_unitary(size), size);
    EXPECT_EQ(mesh.interferometers.size(), size * (size - 1) / 2);
    std::vector<int64_t> depth(size);
    for (const Interferometer& device : mesh.interferometers) {
      depth[device.mode] = depth[device.mode + 1] = std::max(depth[device.mode], depth[device.mode + 1]) + 1;
    }
    EXPECT_EQ(std::ranges::max(depth), size);
  }
}

TEST(Reference, ReadsAPartOfATileAndClipsAtTheGainsRange) {
  for (const char* kind : {"crossbar", "weight-bank", "microring", "mzi-mesh", "rns"}) {
    SCOPED_TRACE(kind);
    const auto core = make_reference(testing::small_core(kind, "core.adc_bits = 4"), 0);
    core->load(std::vector{1.0, 0.25, 1.0, -1.0, -1.0, 0.0}, 3, 2);
    // The range is 32 / 16, in steps of 2/7. The sums are 3 and -0.75.
    const std::vector<double> sums = core->read(std::vector{1.0, 1.0, -1.0}, 0, 16);
    ASSERT_EQ(sums.size(), 2);
    EXPECT_NEAR(sums[0], 2, 1e-12);
    EXPECT_NEAR(sums[1], -6.0 / 7, 1e-12);

    core->load(std::vector{0.0}, 1, 1);
    EXPECT_EQ(core->read(std::vector{1.0}, 0, 16), std::vector{0.0});
  }
}

TEST(Reference, RejectsWhatDoesNotFit) {
  const auto core = make_reference(testing::small_core("crossbar"), 0);
  const std::vector<double> levels(33);
  EXPECT_THROW(core->read({}, 0, 1), UserError);
  EXPECT_THROW(core->load(levels, 33, 1), UserError);
  EXPECT_THROW(core->load(levels, 4, 4), UserError);
  core->load(levels, 3, 11);
  EXPECT_THROW(core->read(levels, 0, 1), UserError);
  EXPECT_THROW(make_reference(testing::small_core("custom"), 0), UserError);
}

}  // namespace
}  // namespace vitrail::photonic::reference
