// Runs an ONNX model with float inputs on arrays of ones, and prints the start of each output.

#include <vitrail/vitrail.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>

namespace {

/// A dynamic dimension gets the size 2.
vitrail::Array ones(const vitrail::TensorInfo& input) {
  std::vector<std::int64_t> shape;
  std::int64_t count = 1;
  for (const auto& dimension : input.shape.value()) count *= shape.emplace_back(dimension.size.value_or(2));
  return vitrail::Array::own(std::vector<float>(count, 1), shape);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: run_model MODEL.onnx\n";
    return 2;
  }
  try {
    const auto model = vitrail::Model::load(argv[1], {.precision = "fp32"});

    std::vector<vitrail::Array> inputs;
    for (const vitrail::TensorInfo& input : model.inputs()) inputs.push_back(ones(input));
    const std::vector<vitrail::Array> outputs = model.run(inputs);

    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const std::span<const float> values = outputs[i].elements<float>();
      std::cout << model.outputs()[i].name << ':';
      for (const float value : values.first(std::min<std::size_t>(values.size(), 8)))
        std::cout << ' ' << value;
      std::cout << '\n';
    }
  } catch (const std::invalid_argument& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
