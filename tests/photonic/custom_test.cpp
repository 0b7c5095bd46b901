#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "ops/attention.h"
#include "ops/matmul.h"
#include "photonic/file/hardware_file.h"
#include "testing/on_chip.h"

// tests/photonic/test_custom_core.py checks the values against NumPy.

namespace vitrail::testing {
namespace {

photonic::Hardware every_effect() {
  std::string long_table = "weight_noise=[";
  for (int i = -50; i <= 50; ++i)
    long_table += fmt::format("[{}, {}],", i * i * i / 125e3, 0.01 + (i * i / 1e5));
  return photonic::parse_hardware(R"toml(
    core = {kind = "custom", block = 16, columns = 4, input_bits = 6, weight_bits = 6}
    [custom]
    input = "0.05 + x - 0.1 * x^3 + 0.01 * mismatch"
    input_noise = 0.02
    weight = [[-1, -0.9], [0.2, 0.3], [1, 1]]
    readout = "z + 0.01 * (x_sum + w_sum) + 0.001 * port"
    readout_noise = "0.01 * x_norm * w_norm")toml",
                                  "every effect", {long_table + "]"});
}

TEST(CustomCore, TheInterpreterReproducesIt) {
  Graph graph;
  const Tensor x = add_input(graph, "x", {DType::f32, {9, 40}});
  add_output(matmul(x, add_input(graph, "w", {DType::f32, {40, 10}})));
  Random random;
  OnChip(graph, every_effect()).expect_agreement(random_arguments(random, graph), 1e-3);
}

TEST(CustomCore, FormulasFollowTheStep) {
  Graph graph;
  const Tensor x = add_input(graph, "x", {DType::f32, {1, 1}});
  add_output(matmul(x, x));
  OnChip chip(
      graph, photonic::parse_hardware("", "drift", {"kind=custom", "weight=w * (1 + mod(step, 100) / 100)"}));
  const HostTensor two(DType::f32, {1, 1});
  two.elements<float>()[0] = 2;
  EXPECT_NEAR(chip.run({two}, {.step = 150})[0].elements<float>()[0], 6, 0.002);
}

TEST(CustomCore, OffsetsAndNoiseLeakNoLaterToken) {
  Graph graph;
  Tensors x;
  for (const char* name : {"query", "key", "value"})
    x.push_back(add_input(graph, name, {DType::f32, {1, 24, 1, 8}}));
  add_output(attention(x[0], x[1], x[2], {.causal = true}));
  Random random;
  const std::vector<HostTensor> arguments = random_arguments(random, graph);
  OnChip chip(graph, every_effect());
  const HostTensor before = chip.run(arguments)[0];
  constexpr int earlier = 19 * 8;
  for (const HostTensor& argument : arguments) {
    for (float& element : argument.elements<float>().subspan(earlier)) element *= -3;
  }
  const HostTensor after = chip.run(arguments)[0];
  EXPECT_TRUE(
      std::ranges::equal(before.elements<float>().first(earlier), after.elements<float>().first(earlier)));
  EXPECT_FALSE(std::ranges::equal(before.bytes(), after.bytes()));
}

}  // namespace
}  // namespace vitrail::testing
