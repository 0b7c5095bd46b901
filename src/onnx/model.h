#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/files.h"
#include "support/host_tensor.h"

namespace vitrail::onnx {

/// A dimension as the file declares it.
struct Dimension {
  std::optional<int64_t> size;  ///< Empty if it is dynamic.
  std::string name;             ///< Of a dynamic dimension, which need not have one.
};

/// An input or an output as the file declares it.
struct Port {
  std::string name;
  std::optional<DType> element;                 ///< Every input has one.
  std::optional<std::vector<Dimension>> shape;  ///< Empty if not even the rank is declared.
};

/// Such as `f32[batch, 3, ?]`.
std::string to_string(const Port& port);

struct FlatGraph;

/// An ONNX model that is well formed, and whose operators and element types are all supported. It is
/// immutable, and copies share everything. The readers reject any other file; one error lists all that is
/// unsupported.
class Model {
 public:
  /// External data must lie in the file's folder. Large files of it stay mapped, and nothing else does.
  static Model read(const Path& path);
  /// Without a folder, external data is refused.
  static Model parse(std::span<const std::byte> bytes, const std::optional<Path>& folder = {});

  /// What a caller gives, in order.
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const;
  /// The inputs for which the file has a value. They are constants, and are not among `inputs`.
  const std::vector<Port>& defaulted_inputs() const;
  /// The same model with these of the defaulted inputs appended to `inputs`, in this order.
  Model overriding(std::span<const std::string> names) const;

  const FlatGraph& graph() const { return *graph_; }

 private:
  explicit Model(std::shared_ptr<const FlatGraph> graph);

  std::shared_ptr<const FlatGraph> graph_;
  std::vector<Port> inputs_;
};

}  // namespace vitrail::onnx
