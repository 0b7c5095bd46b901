#include "storage/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "support/error.h"
#include "support/numpy_types.h"

namespace vitrail {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
constexpr int64_t most_header_bytes = int64_t{1} << 20U;
constexpr std::size_t most_dimensions = 64;

struct Header {
  DType type = DType::f32;
  bool is_big_endian = false;
  bool is_fortran_order = false;
  std::vector<int64_t> shape;
};

/// Reads the Python literal `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    Header header;
    unsigned seen = 0;
    expect("{");
    items("}", [&] {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        seen |= 1U;
        element_type(header);
      } else if (key == "fortran_order") {
        seen |= 2U;
        header.is_fortran_order = take("True");
        if (!header.is_fortran_order) expect("False");
      } else if (key == "shape") {
        seen |= 4U;
        header.shape = sizes();
      } else {
        fail();
      }
    });
    if (seen != 7U) fail();
    return header;
  }

 private:
  [[noreturn]] static void fail() { reject("its header is damaged"); }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail();
  }

  /// Commas part the items, and one may follow the last.
  template <class Item>
  void items(std::string_view close, const Item& item) {
    while (!take(close)) {
      item();
      if (!take(",")) return expect(close);
    }
  }

  std::string_view quoted() {
    const bool is_single = take("'");
    if (!is_single) expect("\"");
    const std::size_t end = rest_.find(is_single ? '\'' : '"');
    if (end == std::string_view::npos) fail();
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  std::optional<int64_t> number() {
    skip_spaces();
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    rest_.remove_prefix(end - rest_.data());
    return error == std::errc() ? std::optional(value) : std::nullopt;
  }

  std::vector<int64_t> sizes() {
    std::vector<int64_t> shape;
    expect("(");
    items(")", [&] {
      const std::optional<int64_t> size = number();
      if (!size || shape.size() == most_dimensions) fail();
      shape.push_back(*size);
      take("L");  // Python 2 wrote this after a long integer.
    });
    return shape;
  }

  void element_type(Header& header) {
    if (take("[")) reject("it holds records; save one field as an array of its own");
    const std::string_view whole = quoted();
    const std::string_view code = whole.substr(whole.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code.starts_with('O')) reject("it holds pickled Python objects; save an array of numbers");
    const std::optional<DType> type =
        code.size() == 2 ? from_numpy_kind(code[0], code[1] - '0') : std::nullopt;
    if (!type) reject("its element type '{}' is not a boolean, an integer or a 16- to 64-bit float", whole);
    header.type = *type;
    header.is_big_endian = whole.starts_with('>');
  }

  std::string_view rest_;
};

/// Hands out a file's bytes from the start.
class Reader {
 public:
  explicit Reader(const InputFile& file) : file_(file) {}

  int64_t remaining() const { return file_.size() - offset_; }

  void fill(std::span<std::byte> bytes) {
    file_.read(offset_, bytes);
    offset_ += std::ssize(bytes);
  }

  std::string text(int64_t bytes) {
    if (bytes > remaining()) reject("it is cut short in its header");
    std::string text(bytes, '\0');
    fill(std::as_writable_bytes(std::span(text)));
    return text;
  }

 private:
  const InputFile& file_;
  int64_t offset_ = 0;
};

Header read_header(Reader& reader) {
  const std::string start = reader.text(std::min<int64_t>(magic.size(), reader.remaining()));
  if (start.starts_with("PK")) reject("it is a zip archive, such as .npz; save each array with numpy.save");
  if (start.starts_with('\x80')) reject("it is a pickle; save the array with numpy.save");
  if (start != magic) reject("it is not a .npy file");
  const int version = static_cast<unsigned char>(reader.text(2)[0]);
  if (version < 1 || version > 3) reject("it has version {} of the format, and 1 to 3 are known", version);
  std::uint32_t length = 0;
  std::ranges::copy(reader.text(version == 1 ? 2 : 4), reinterpret_cast<char*>(&length));
  if (length > most_header_bytes) reject("its header of {} bytes is too long", length);
  return HeaderParser(reader.text(length)).parse();
}

HostTensor read_array(Reader reader) {
  const Header header = read_header(reader);
  const int64_t bytes = checked_byte_count(header.type, header.shape);
  if (bytes > reader.remaining())
    reject("it is cut short: the elements take {} bytes, and {} are there", bytes, reader.remaining());
  if (bytes < reader.remaining())
    reject("{} bytes follow the array; save one array to a file", reader.remaining() - bytes);
  HostTensor stored = HostTensor::uninitialized(header.type, header.shape);
  reader.fill(stored.bytes());
  if (header.is_big_endian) swap_bytes(stored);
  if (!header.is_fortran_order) return stored;
  std::vector<int64_t> strides{size_of(header.type)};
  for (const int64_t size : header.shape) strides.push_back(strides.back() * size);
  return HostTensor::copy_of(header.type, header.shape, stored.data(), strides);
}

}  // namespace

HostTensor read_npy(const Path& path) {
  const InputFile file(path);
  try {
    return read_array(Reader(file));
  } catch (const UserError& error) {
    reject("cannot read {}: {}", path.string(), error.what());
  }
}

void write_npy(const Path& path, const HostTensor& tensor) {
  constexpr int64_t alignment = 64;
  constexpr int64_t prefix_bytes = magic.size() + 4;  // With the version and the header's length.
  const int size = size_of(tensor.type());
  std::string header = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   size == 1 ? '|' : '<', numpy_type(tensor.type()).kind, size,
                                   fmt::join(tensor.shape(), ", "), tensor.shape().size() == 1 ? "," : "");
  header.resize(round_up(prefix_bytes + std::ssize(header) + 1, alignment) - prefix_bytes, ' ');
  header.back() = '\n';
  const std::array<std::uint16_t, 2> version_and_length{1, static_cast<std::uint16_t>(header.size())};
  replace_file(path, std::to_array<std::span<const std::byte>>(
                         {std::as_bytes(std::span(magic)), std::as_bytes(std::span(version_and_length)),
                          std::as_bytes(std::span(header)), tensor.bytes()}));
}

}  // namespace vitrail
