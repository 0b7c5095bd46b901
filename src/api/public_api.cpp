#include <algorithm>
#include <array>

#include "api/explain.h"
#include "api/session.h"
#include "support/error.h"
#include "vitrail/vitrail.h"

namespace vitrail {
namespace {

/// In the order of `ElementType`.
constexpr std::array internal_types{DType::f64, DType::f32, DType::f16,    DType::bf16, DType::i64,
                                    DType::i32, DType::i16, DType::i8,     DType::u64,  DType::u32,
                                    DType::u16, DType::u8,  DType::boolean};

DType internal_type(ElementType type) { return internal_types.at(static_cast<std::size_t>(type)); }

ElementType public_type(DType type) {
  return static_cast<ElementType>(std::ranges::find(internal_types, type) - internal_types.begin());
}

template <class Work>
auto with_standard_errors(const Work& work) {
  try {
    return work();
  } catch (const UserError& error) {
    throw std::invalid_argument(error.what());
  }
}

/// Valid while the array is. Models never write their inputs.
HostTensor borrow(const Array& array) {
  return {internal_type(array.type()),
          array.shape(),
          {std::shared_ptr<void>(), const_cast<std::byte*>(array.bytes().data())}};
}

std::vector<HostTensor> borrow(const std::vector<Array>& arrays) {
  std::vector<HostTensor> tensors;
  for (const Array& array : arrays) tensors.push_back(borrow(array));
  return tensors;
}

std::vector<Array> to_arrays(const std::vector<HostTensor>& tensors) {
  std::vector<Array> arrays;
  for (const HostTensor& tensor : tensors) {
    arrays.emplace_back(public_type(tensor.type()), tensor.shape(), tensor.bytes(),
                        std::make_shared<HostTensor>(tensor));
  }
  return arrays;
}

std::vector<TensorInfo> to_infos(const std::vector<onnx::Port>& ports) {
  std::vector<TensorInfo> infos;
  for (const onnx::Port& port : ports) {
    TensorInfo& info = infos.emplace_back(TensorInfo{port.name});
    if (port.element) info.type = public_type(*port.element);
    if (!port.shape) continue;
    info.shape.emplace();
    for (const auto& [size, name] : *port.shape) info.shape->push_back({size, name});
  }
  return infos;
}

}  // namespace

Array::Array(ElementType type, std::vector<int64_t> shape, std::span<const std::byte> bytes,
             std::shared_ptr<const void> owner)
    : type_(type), shape_(std::move(shape)), bytes_(bytes), owner_(std::move(owner)) {
  with_standard_errors([&] {
    const DType element = internal_type(type);
    const int64_t needed = checked_byte_count(element, shape_);
    if (needed != std::ssize(bytes))
      reject("{} takes {} bytes, not {}", describe("an array of", element, shape_), needed, bytes.size());
    if (reinterpret_cast<std::uintptr_t>(bytes.data()) % size_of(element) != 0)
      reject("an array of {} must be aligned to {} bytes", name_of(element), size_of(element));
  });
}

void Array::expect(ElementType type) const {
  if (type == type_) return;
  throw std::invalid_argument(
      fmt::format("the array holds {}, not {}", name_of(internal_type(type_)), name_of(internal_type(type))));
}

Model Model::load(const std::filesystem::path& path, const Options& options) {
  return with_standard_errors(
      [&] { return Model(std::make_shared<Session>(onnx::Model::read(path), options)); });
}

Model Model::parse(std::span<const std::byte> bytes, const Options& options) {
  return with_standard_errors(
      [&] { return Model(std::make_shared<Session>(onnx::Model::parse(bytes), options)); });
}

std::vector<TensorInfo> Model::inputs() const { return to_infos(session_->model().inputs()); }

std::vector<TensorInfo> Model::outputs() const { return to_infos(session_->model().outputs()); }

std::vector<Array> Model::run(const std::vector<Array>& inputs) const {
  return with_standard_errors(
      [&] { return to_arrays(session_->run(match_arguments(session_->model(), borrow(inputs), {}))); });
}

std::vector<Array> Model::run_named(const std::map<std::string, Array>& inputs) const {
  NamedArguments named;
  for (const auto& [name, array] : inputs) named.emplace_back(name, borrow(array));
  return with_standard_errors(
      [&] { return to_arrays(session_->run(match_arguments(session_->model(), {}, std::move(named)))); });
}

std::string Model::explain(const std::vector<Array>& inputs) const {
  return with_standard_errors([&] {
    return vitrail::explain(*session_, example_arguments(session_->model(), borrow(inputs), {}, {}), false)
        .text;
  });
}

int Model::compilations() const { return session_->compilations(); }

}  // namespace vitrail
