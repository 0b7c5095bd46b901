#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "vitrail/array.h"
#include "vitrail/options.h"

namespace vitrail {

class Session;

/// An input or an output, as the model's file declares it.
struct TensorInfo {
  struct Dimension {
    std::optional<std::int64_t> size;  ///< Empty if it is dynamic.
    std::string name;                  ///< Of a dynamic dimension, which need not have one.
  };

  std::string name;
  std::optional<ElementType> type;              ///< Every input has one.
  std::optional<std::vector<Dimension>> shape;  ///< Empty if not even the rank is declared.
};

/// An ONNX model, compiled for this computer. Copies share the code and the weights. Threads may run it at
/// the same time, and so may a child of `fork`.
///
/// A bad file, option or input throws std::invalid_argument, whose message names the cause.
class Model {
 public:
  /// Compiles now if the inputs' shapes are static, and otherwise when it first runs.
  static Model load(const std::filesystem::path& path, const Options& options = {});
  /// The same from a file's contents, which are copied. They cannot refer to external data.
  static Model parse(std::span<const std::byte> bytes, const Options& options = {});

  std::vector<TensorInfo> inputs() const;
  std::vector<TensorInfo> outputs() const;

  /// Takes the inputs in order, and returns the outputs in order. Neither is copied.
  std::vector<Array> run(const std::vector<Array>& inputs) const;
  /// Takes the inputs by name, including any whose default value is to be replaced.
  std::vector<Array> run_named(const std::map<std::string, Array>& inputs) const;

  /// Text on the program for these inputs: its fused groups, tiles, schedule and memory.
  std::string explain(const std::vector<Array>& inputs) const;
  /// How many programs have been compiled for the model so far.
  int compilations() const;

 private:
  explicit Model(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  std::shared_ptr<Session> session_;
};

}  // namespace vitrail
