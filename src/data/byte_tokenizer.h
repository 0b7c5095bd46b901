#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/files.h"

// The tokenizer whose token ids are the values of the text's bytes.

namespace vitrail {

inline constexpr int64_t byte_vocab = 256;

std::vector<std::int32_t> encode_bytes(std::string_view text);

/// Turns tokens into valid UTF-8 as they come. Bytes that form no character become U+FFFD.
class ByteDecoder {
 public:
  /// The text that this token settles. A character of several bytes is held until the next one starts.
  std::string push(std::int32_t token);
  /// The text that is still held.
  std::string flush();

 private:
  std::string held_;
};

/// Writes the files from which Hugging Face's AutoTokenizer loads this tokenizer.
void write_byte_tokenizer(const Path& folder, int64_t context);

/// Rejects a model folder that brings any other tokenizer. One that brings none takes bytes.
void check_byte_tokenizer(const Path& folder);

}  // namespace vitrail
