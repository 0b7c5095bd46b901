#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "compiler/pipeline.h"
#include "graph/print.h"
#include "ops/matmul.h"
#include "testing/elements.h"

namespace vitrail::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The extremes of the type, the numbers around its width, and a few ordinary ones.
HostTensor edge_values(DType type) {
  if (is_float(type)) {
    return tensor_of(type,
                     {0,    -0.0, 0.3, 0.5,   -0.75, 1,    -1,   1.5,   2,        -2.5,      3,
                      7.25, -11,  300, 65520, 3e9,   -3e9, 1e19, -1e19, infinity, -infinity, std::nan("")});
  }
  if (type == DType::boolean) return tensor_of(type, {0, 1});
  const std::uint64_t top = std::uint64_t{1} << static_cast<unsigned>((8 * size_of(type)) - 1);
  const std::vector<std::uint64_t> bits{0,  1,   2,     3,     7,     31,      32,  33,     63,
                                        64, 100, ~0ULL, ~1ULL, ~6ULL, top - 1, top, top + 1};
  HostTensor tensor(type, {std::ssize(bits)});
  for (std::size_t i = 0; i < bits.size(); ++i)
    std::memcpy(&tensor.bytes()[i * size_of(type)], &bits[i], size_of(type));
  return tensor;
}

/// Integers are compared exactly, and floats each by its own size.
void expect_same_elements(const HostTensor& actual, const ExactTensor& expected) {
  const ExactTensor got = ExactTensor::from(actual);
  ASSERT_EQ(got.type, expected.type);
  for (int64_t i = 0; i < actual.size(); ++i) {
    ASSERT_EQ(got.elements[i].integer, expected.elements[i].integer) << "element " << i;
    if (!is_float(got.type)) continue;
    const double wanted = got.type == DType::f64 ? expected.get(i) : static_cast<float>(expected.get(i));
    if (got.get(i) == wanted || (std::isnan(wanted) && std::isnan(got.get(i)))) continue;
    const double allowed = got.type == DType::f32 ? (1.5e-6 * std::abs(wanted)) + 1e-20 : 0;
    ASSERT_NEAR(got.get(i), wanted, allowed) << "element " << i;
  }
}

/// Builds expressions of two elements, and runs them on every pair of edge values.
class EachType : public ::testing::TestWithParam<DType> {
 protected:
  void add(const Scalar& element) {
    names_.push_back(to_string(element));
    add_output(compute(graph_, {values_.size(), values_.size()}, [&](const Axes&) { return element; }));
  }

  void check() {
    const std::vector<ExactTensor> expected = interpret(graph_, std::vector{values_});
    for (const CompileOptions& options : runnable_targets()) {
      const std::vector<HostTensor> actual = run(graph_, {values_}, options);
      for (std::size_t i = 0; i < actual.size(); ++i) {
        SCOPED_TRACE(names_[i] + " on " + options.machine.name);
        expect_same_elements(actual[i], expected[i]);
      }
    }
    EXPECT_FALSE(compile_plan(graph_, uncached({.target = "neon"})).codes.empty());
  }

  /// One that is the same in all lanes, and one that is not.
  Scalar row() const { return input_(Index::axis(0)); }
  Scalar column() const { return input_(Index::axis(1)); }

 private:
  Graph graph_;
  HostTensor values_ = edge_values(GetParam());
  Tensor input_ = add_input(graph_, "x", {GetParam(), {values_.size()}});
  std::vector<std::string> names_;
};

TEST_P(EachType, ConvertsToEveryOther) {
  for (const DType type : all_types) {
    add(cast(column(), type));
    if (size_of(type) == size_of(GetParam()) && type != DType::boolean && GetParam() != DType::boolean)
      add(bitcast(column(), type));
  }
  add(cast(row(), DType::f16));
  check();
}

TEST_P(EachType, HasArithmetic) {
  add(-column());
  add(abs(column()));
  add(maximum(column(), 1));
  add(minimum(2, column()));
  add(quotient(column(), 7));
  for (const Op op :
       {Op::add, Op::multiply, Op::remainder, Op::min, Op::max, Op::less, Op::less_equal, Op::equal})
    add(Scalar::apply(op, {row(), column()}));
  if (is_float(GetParam())) {
    for (const Op op : {Op::round, Op::floor, Op::ceil, Op::trunc, Op::sqrt})
      add(Scalar::apply(op, {column()}));
  } else {
    for (const Op op : {Op::quotient, Op::bit_and, Op::bit_or, Op::bit_xor, Op::shift_left, Op::shift_right})
      add(Scalar::apply(op, {row(), column()}));
    add(remainder(row(), row()));
  }
  check();
}

TEST_P(EachType, ReducesFromTheRightIdentity) {
  const DType type = GetParam();
  Graph graph;
  const Tensor x = add_input(graph, "x", {type, {graph.add_symbol({"n", 20})}});
  for (const Combiner& combiner : {Combiner::min(type), Combiner::max(type)})
    add_output(fold(graph, {}, x.shape(), combiner,
                    [&](const Axes&, const Axes& k) { return std::vector{x.at(k)}; })[0]);
  const Program program(graph, uncached());
  const HostTensor values = edge_values(type);
  for (int64_t i = 0; i < values.size(); ++i) {
    const HostTensor alone(type, {1});
    std::ranges::copy(values.bytes().subspan(i * size_of(type), size_of(type)), alone.data());
    for (const HostTensor& result : program.run(std::vector{alone}))
      expect_same_elements(result, ExactTensor::from(alone));
  }
}

TEST_P(EachType, MultipliesMatrices) {
  Random random(1);
  Graph graph;
  add_output(
      matmul(add_input(graph, "a", {GetParam(), {13, 37}}), add_input(graph, "b", {GetParam(), {37, 50}})));
  std::vector<HostTensor> arguments;
  for (const std::vector<int64_t>& shape : {std::vector<int64_t>{13, 37}, {37, 50}})
    arguments.push_back(random_tensor(random, GetParam(), shape,
                                      size_of(GetParam()) == 1 || is_float(GetParam()) ? 100 : 30000));
  for (const CompileOptions& options : runnable_targets())
    expect_agreement(graph, arguments, options, GetParam() == DType::f64 ? 1e-14 : 1e-5);
}

class EachRealType : public EachType {};

TEST_P(EachRealType, HasFunctions) {
  for (int code = 0; code < static_cast<int>(Op::select); ++code) {
    const auto op = static_cast<Op>(code);
    if (!is_costly(op)) continue;
    add(op == Op::pow || op == Op::atan2 ? Scalar::apply(op, {row(), column()})
                                         : Scalar::apply(op, {column()}));
  }
  add(sin(row()));
  add(tan(row()));
  check();
}

std::string type_name(const ::testing::TestParamInfo<DType>& info) {
  return std::string(name_of(info.param));
}
INSTANTIATE_TEST_SUITE_P(, EachType, ::testing::ValuesIn(all_types), type_name);
INSTANTIATE_TEST_SUITE_P(, EachRealType, ::testing::Values(DType::f32, DType::f64), type_name);

TEST(ElementTypes, HalfConversionsInKernelsMatchTheHosts) {
  std::vector<double> values;
  for (std::uint32_t bits = 0; bits < 0x10000; ++bits) {
    const float value = from_f16(bits);
    values.insert(values.end(), {value, (value + from_f16(bits ^ 1U)) / 2, (value + from_f16(bits + 1)) / 2});
  }
  const HostTensor singles = tensor_of(DType::f32, values);
  const HostTensor halves = tensor_of(DType::f16, values);
  Graph graph;
  for (const auto& [from, to] : {std::pair{DType::f32, DType::f16}, {DType::f16, DType::f32}}) {
    const Tensor x = add_input(graph, std::string(name_of(from)), {from, {singles.size()}});
    add_output(compute(graph, x.shape(), [&x, type = to](const Axes& i) { return cast(x.at(i), type); }));
  }
  for (const CompileOptions& options : runnable_targets()) {
    for (const HostTensor& result : run(graph, {singles, halves}, options)) {
      ExactTensor expected = ExactTensor::from(halves);
      expected.type = result.type();
      expect_same_elements(result, expected);
    }
  }
}

TEST(ElementTypes, SinesAndRisesKeepTheSignOfZero) {
  for (const Op op : {Op::sin, Op::expm1, Op::log1p, Op::tanh, Op::erf, Op::trunc}) {
    Graph graph;
    const Tensor x = add_input(graph, "x", {DType::f32, {2}});
    add_output(compute(graph, {2}, [&](const Axes& i) { return Scalar::apply(op, {x.at(i)}); }));
    const HostTensor zeros = tensor_of(DType::f32, {0, -0.0});
    EXPECT_TRUE(std::ranges::equal(run(graph, {zeros})[0].bytes(), zeros.bytes())) << name_of(op);
  }
}

TEST(ElementTypes, ANarrowedLastElementLeavesItsNeighboursAlone) {
  for (const DType type : {DType::i8, DType::i16}) {
    for (const CompileOptions& options : runnable_targets()) {
      constexpr int64_t length = 33;
      Graph graph;
      const Tensor x = add_input(graph, "x", {DType::i32, {length}});
      add_output(compute(graph, {length}, [&](const Axes& i) { return cast(x.at(i) + 0x11111111, type); }));
      const HostTensor room(type, {length + 4});
      const HostTensor output(type, {length},
                              std::shared_ptr<std::byte>(std::shared_ptr<void>(), room.data()));
      Program(graph, options).run_into(std::vector{HostTensor(DType::i32, {length})}, std::vector{output});
      EXPECT_NE(room.get(length - 1), 0);
      EXPECT_EQ(room.get(length), 0);
    }
  }
}

}  // namespace
}  // namespace vitrail::testing
