#include "storage/written_number.h"

#include <algorithm>
#include <string>

#include "support/text.h"

namespace vitrail {
namespace {

/// With ASCII in place of the typographer's minus sign and spaces.
std::string in_ascii(std::string_view written) {
  std::string text(written);
  for (const auto& [sign, plain] : {std::pair<std::string_view, const char*>{"\u2212", "-"},
                                    {"\u00A0", " "},
                                    {"\u202F", " "},
                                    {"\u2019", "'"}}) {
    for (std::size_t at = 0; (at = text.find(sign, at)) != std::string::npos;)
      text.replace(at, sign.size(), plain);
  }
  return std::string(trimmed(text));
}

std::optional<double> value_of(std::string text, char mark, std::string_view group_marks) {
  const std::size_t first = std::min(text.find_first_not_of("+-"), text.size());
  std::size_t end = std::min(text.find_first_of(std::string{mark, 'e', 'E'}), text.size());
  if (text.find_first_of(group_marks) != std::string::npos) {
    for (; end > first + 4 && group_marks.find(text[end - 4]) != std::string_view::npos; end -= 4)
      text.erase(end - 4, 1);
    const bool leads_well = end - first <= 3 && text[first] != '0';
    if (!leads_well || text.find_first_of(group_marks) != std::string::npos) return std::nullopt;
  }
  std::ranges::replace(text, mark, '.');
  return parse_number(text);
}

}  // namespace

WrittenNumber::WrittenNumber(std::string_view text) {
  const std::string plain = in_ascii(text);
  with_point = value_of(plain, '.', ", '");
  with_comma = value_of(plain, ',', ". '");
}

}  // namespace vitrail
