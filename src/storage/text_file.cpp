#include "storage/text_file.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/ConvertUTF.h>

#include "support/error.h"

namespace vitrail {

std::string read_text(const Path& path) {
  std::string bytes = read_file(path);
  if (const llvm::ArrayRef units(bytes.data(), bytes.size()); llvm::hasUTF16ByteOrderMark(units)) {
    std::string decoded;
    if (bytes.size() % 2 != 0 || !llvm::convertUTF16ToUTF8String(units, decoded))
      reject("{} starts as UTF-16 text, but is damaged", path.string());
    bytes = std::move(decoded);
  }
  if (bytes.find('\0') != std::string::npos)
    reject("{} is not text; save it as plain text in UTF-8", path.string());

  constexpr std::string_view mark = "\xEF\xBB\xBF";
  std::string text;
  for (std::size_t i = bytes.starts_with(mark) ? mark.size() : 0; i < bytes.size(); ++i) {
    if (bytes[i] != '\r') {
      text += bytes[i];
    } else if (bytes[i + 1] != '\n') {
      text += '\n';
    }
  }
  return text;
}

}  // namespace vitrail
