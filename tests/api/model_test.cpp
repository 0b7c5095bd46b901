#include <gmock/gmock.h>
#include <vitrail/vitrail.h>

#include <algorithm>
#include <array>
#include <protozero/pbf_writer.hpp>

namespace vitrail {
namespace {

using protozero::pbf_writer;
using ::testing::ElementsAre;

/// Field numbers are those of onnx.proto.
void add_float_vector(pbf_writer& graph, int field, const char* name) {
  pbf_writer value(graph, field);
  value.add_string(1, name);
  pbf_writer type(value, 2);
  pbf_writer tensor(type, 1);
  tensor.add_int32(1, 1);
  pbf_writer shape(tensor, 2);
  pbf_writer(shape, 1).add_string(2, "n");
}

/// difference = a - b, on vectors of n floats.
Model subtraction(const Options& options = {}) {
  std::string bytes;
  {
    pbf_writer model(bytes);
    model.add_int64(1, 9);
    pbf_writer(model, 8).add_int64(2, 20);
    pbf_writer graph(model, 7);
    {
      pbf_writer node(graph, 1);
      node.add_string(1, "a");
      node.add_string(1, "b");
      node.add_string(2, "difference");
      node.add_string(4, "Sub");
    }
    add_float_vector(graph, 11, "a");
    add_float_vector(graph, 11, "b");
    add_float_vector(graph, 12, "difference");
  }
  return Model::parse(std::as_bytes(std::span(bytes)), options);
}

auto refuses(const std::string& words) {
  return ::testing::ThrowsMessage<std::invalid_argument>(::testing::HasSubstr(words));
}

TEST(PublicApi, RunsByPositionAndByNameAndItsOutputsOutliveIt) {
  const std::array elements{5.F, 7.F};
  const Array a = Array::view(elements, {2});
  const Array b = Array::own<float>({1, 2}, {2});
  const Array by_position = subtraction().run({a, b})[0];
  const Array by_name = subtraction().run_named({{"a", b}, {"b", a}})[0];
  EXPECT_THAT(by_position.shape(), ElementsAre(2));
  EXPECT_TRUE(std::ranges::equal(by_position.elements<float>(), std::array{4.F, 5.F}));
  EXPECT_TRUE(std::ranges::equal(by_name.elements<float>(), std::array{-4.F, -5.F}));
  EXPECT_EQ(a.elements<float>().data(), elements.data());
}

TEST(PublicApi, DescribesAndExplainsAModel) {
  const Model model = subtraction();
  const TensorInfo input = model.inputs().at(1);
  EXPECT_EQ(input.name, "b");
  EXPECT_EQ(input.type, ElementType::f32);
  EXPECT_EQ(input.shape->at(0).name, "n");
  EXPECT_EQ(model.outputs().at(0).name, "difference");
  EXPECT_EQ(model.compilations(), 0);
  EXPECT_THAT(model.explain({Array::own<float>({1, 2, 3}, {3})}), ::testing::HasSubstr("difference f32[3]"));
  EXPECT_EQ(model.compilations(), 1);
}

TEST(PublicApi, BadInputIsAnInvalidArgument) {
  const Array floats = Array::own<float>({1, 2}, {2});
  const Array integers = Array::own<std::int64_t>({1, 2}, {2});
  EXPECT_THAT([] { Model::load("absent.onnx"); }, refuses("absent.onnx"));
  EXPECT_THAT([] { subtraction({.device = "cuda"}); }, refuses("cuda"));
  EXPECT_THAT([&] { subtraction().run({floats}); }, refuses("\"b\" is missing"));
  EXPECT_THAT(([&] { subtraction().run({floats, integers}); }), refuses("\"b\""));
  EXPECT_THAT([&] { integers.elements<double>(); }, refuses("holds i64, not f64"));
  EXPECT_THAT([] { Array::own<float>({1}, {2}); }, refuses("takes 8 bytes, not 4"));
  EXPECT_THAT([] { Array::own<float>({}, {-1}); }, refuses("no tensor can have"));
  EXPECT_THAT([&] { return Array(ElementType::f32, {1}, floats.bytes().subspan(1, 4)); }, refuses("aligned"));
}

TEST(Model, TakesHardwareAndItsOverrides) {
  EXPECT_NO_THROW(subtraction({.hardware = "photonic", .set = {"core.adc_bits=8"}}));
  EXPECT_THROW(subtraction({.hardware = "photonic", .set = {"core.adc_bits=0"}}), std::invalid_argument);
  EXPECT_THROW(subtraction({.hardware = "host", .set = {"core.adc_bits=8"}}), std::invalid_argument);
}

}  // namespace
}  // namespace vitrail
