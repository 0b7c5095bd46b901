#include "onnx/external_data.h"

#include <sys/mman.h>

#include <algorithm>

#include "support/error.h"
#include "support/host_tensor.h"

namespace vitrail::onnx {
namespace {

constexpr int64_t smallest_mapped_file = int64_t{16} << 20U;

Bytes bytes_of(const HostTensor& buffer) {
  return {{std::make_shared<HostTensor>(buffer), buffer.data()}, buffer.size()};
}

Path without_links(const Path& path) {
  std::error_code cause;
  Path real = std::filesystem::canonical(path, cause);
  if (cause) reject("cannot read {}: {}", path.string(), cause.message());
  return real;
}

bool contains(const Path& folder, const Path& path) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace

Bytes Bytes::copy_of(std::string_view bytes) {
  const HostTensor buffer(DType::u8, {std::ssize(bytes)});
  std::ranges::copy(bytes, buffer.elements<char>().begin());
  return bytes_of(buffer);
}

Bytes Bytes::of_file(const Path& path) {
  const InputFile file(path);
  if (file.size() < smallest_mapped_file) {
    const HostTensor buffer(DType::u8, {file.size()});
    file.read(0, buffer.bytes());
    return bytes_of(buffer);
  }
  Bytes mapped{file.map(), file.size()};
  // Weights are read from end to end, so the system should read ahead.
  madvise(const_cast<std::byte*>(mapped.data.get()), mapped.size, MADV_NORMAL);
  return mapped;
}

ExternalData::ExternalData(const Path& folder) : folders_{without_links(folder.empty() ? "." : folder)} {}

ExternalData ExternalData::beside(const Path& model) {
  ExternalData external(model.parent_path());
  external.folders_.push_back(without_links(model).parent_path());
  return external;
}

const Bytes& ExternalData::file(const std::string& location) {
  const auto found = files_.find(location);
  if (found != files_.end()) return found->second;
  return files_[location] = Bytes::of_file(resolve(location));
}

Path ExternalData::resolve(const std::string& location) const {
  if (folders_.empty())
    reject("external data \"{}\" needs the model's folder; give the model's path", location);
  const Path relative(location);
  if (!relative.is_absolute() && std::find(relative.begin(), relative.end(), "..") == relative.end()) {
    Path real = without_links(folders_[0] / relative);
    if (std::ranges::any_of(folders_, [&](const Path& folder) { return contains(folder, real); }))
      return real;
  }
  reject("external data \"{}\" lies outside the model's folder", location);
}

}  // namespace vitrail::onnx
