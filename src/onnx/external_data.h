#pragma once

#include <map>
#include <vector>

#include "storage/files.h"

namespace vitrail::onnx {

/// Read-only memory that keeps its owner alive.
struct Bytes {
  std::shared_ptr<const std::byte> data;
  int64_t size = 0;

  static Bytes copy_of(std::string_view bytes);
  /// Maps a large file, and reads a small one.
  static Bytes of_file(const Path& path);
};

/// The files that hold tensors for a model. Each is opened once.
class ExternalData {
 public:
  /// Refuses every file.
  ExternalData() = default;
  explicit ExternalData(const Path& folder);
  /// If the model's file is a link, links to files beside its target are followed too. That is how Hugging
  /// Face's cache stores a model.
  static ExternalData beside(const Path& model);

  /// Rejects a location that leads out of the folder.
  const Bytes& file(const std::string& location);

 private:
  Path resolve(const std::string& location) const;

  std::vector<Path> folders_;  ///< Without links. Locations are relative to the first.
  std::map<std::string, Bytes> files_;
};

}  // namespace vitrail::onnx
