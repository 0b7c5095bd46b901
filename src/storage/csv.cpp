#include "storage/csv.h"

#include <algorithm>

#include "support/text.h"

namespace vitrail {
namespace {

/// Where the quotes that open `text` close, if the cell ends there. Otherwise the quote is a stray one.
std::optional<std::size_t> closing_quote(std::string_view text, std::string_view ends) {
  if (!text.starts_with('"')) return std::nullopt;
  std::size_t quote = text.find('"', 1);
  while (quote != std::string_view::npos && text.substr(quote).starts_with("\"\""))
    quote = text.find('"', quote + 2);
  if (quote == std::string_view::npos) return std::nullopt;
  const std::string_view rest = text.substr(quote + 1);
  if (!trimmed(rest.substr(0, rest.find_first_of(ends))).empty()) return std::nullopt;
  return quote;
}

}  // namespace

std::vector<CsvRow> split_csv(std::string_view text, char separator) {
  const std::string ends{separator, '\n'};
  std::vector<CsvRow> rows;
  for (int line = 1; !text.empty(); ++line) {
    CsvRow row{line};
    for (bool has_more = true; has_more;) {
      text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
      const auto quote = closing_quote(text, ends);
      const std::size_t end = std::min(text.find_first_of(ends, quote.value_or(0)), text.size());
      const std::string_view cell = quote ? text.substr(1, *quote - 1) : text.substr(0, end);
      row.cells.emplace_back(trimmed(cell));
      line += static_cast<int>(std::ranges::count(cell, '\n'));
      has_more = end < text.size() && text[end] == separator;
      text.remove_prefix(std::min(end + 1, text.size()));
    }
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace vitrail
