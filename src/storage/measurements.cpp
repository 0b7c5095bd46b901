#include "storage/measurements.h"

#include <algorithm>
#include <cctype>

#include "storage/csv.h"
#include "storage/text_file.h"
#include "storage/written_number.h"
#include "support/error.h"
#include "support/text.h"

namespace vitrail {
namespace {

/// The comma comes late since it may be a decimal mark.
constexpr std::string_view separators = "\t;|, ";

using Columns = std::array<std::size_t, 2>;

struct Table {
  std::optional<CsvRow> headings;
  std::vector<CsvRow> rows;
  Columns columns{0, 1};
  char separator = ',';
};

bool is_number(std::string_view cell) { return WrittenNumber(cell).is_number(); }
bool is_comment(const CsvRow& row) { return row.cell(0).starts_with('#'); }

/// The runs of letters, in lower case.
std::vector<std::string> words_in(std::string_view text) {
  std::vector<std::string> words(1);
  for (const char letter : lower_case(text)) {
    if (letter >= 'a' && letter <= 'z') {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

std::string_view without_unit(std::string_view heading) {
  return trimmed(heading.substr(0, heading.find_first_of("([")));
}

/// What stands in brackets.
std::string_view unit_of(std::string_view heading) {
  const std::size_t open = heading.find_first_of("([");
  if (open == std::string_view::npos) return {};
  return trimmed(heading.substr(open + 1, heading.find_first_of(")]", open) - open - 1));
}

/// The columns whose heading is the name, or else those where it is one of the words.
std::vector<std::size_t> columns_named(const CsvRow& row, std::string_view name) {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> loose;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const std::vector<std::string> words = words_in(without_unit(row.cells[column]));
    if (std::ranges::find(words, name) != words.end()) (words.size() == 1 ? exact : loose).push_back(column);
  }
  return exact.empty() ? loose : exact;
}

bool has_headings(const CsvRow& row, const ColumnNames& names) {
  const auto first = columns_named(row, names[0]);
  const auto second = columns_named(row, names[1]);
  return !first.empty() && !second.empty() && first != second;
}

bool holds_data(const CsvRow& row) {
  return !is_comment(row) && std::ranges::count_if(row.cells, is_number) >= 2;
}

/// A title may hold the names too, so the headings are the last that stand above the data.
std::optional<Table> named_table(const Path& path, std::vector<CsvRow> rows, const ColumnNames& names) {
  const auto is_headings = [&](const CsvRow& row) { return has_headings(row, names); };
  const auto data = std::find_if(std::ranges::find_if(rows, is_headings), rows.end(), holds_data);
  const auto headings = std::find_if(std::reverse_iterator(data), rows.rend(), is_headings);
  if (headings == rows.rend()) return std::nullopt;
  Table table{*headings, {headings.base(), rows.end()}};
  for (const int side : {0, 1}) {
    const auto columns = columns_named(*headings, names[side]);
    if (columns.size() > 1) {
      reject(R"({}, line {}: both "{}" and "{}" could be the column '{}'; rename one)", path.string(),
             headings->line, headings->cells[columns[0]], headings->cells[columns[1]], names[side]);
    }
    table.columns[side] = columns[0];
  }
  return table;
}

std::optional<Table> plain_table(const Path& path, std::vector<CsvRow> rows) {
  const auto data = std::ranges::find_if(
      rows, [](const CsvRow& row) { return holds_data(row) && std::ranges::all_of(row.cells, is_number); });
  if (data == rows.end()) return std::nullopt;
  Table table{.rows = {data, rows.end()}};
  for (const CsvRow& row : table.rows) {
    if (row.cells.size() > 2 && !is_comment(row))
      reject("{}, line {}: there must be two columns, not {}", path.string(), row.line, row.cells.size());
  }
  return table;
}

Table find_table(const Path& path, const std::optional<ColumnNames>& names) {
  const std::string text = read_text(path);
  std::optional<Table> without_data;
  for (const char separator : separators) {
    std::vector<CsvRow> rows = split_csv(text, separator);
    auto table = names ? named_table(path, std::move(rows), *names) : plain_table(path, std::move(rows));
    if (!table) continue;
    table->separator = separator;
    if (std::ranges::any_of(table->rows, holds_data)) return *std::move(table);
    if (!without_data) without_data = std::move(table);
  }
  if (without_data) return *std::move(without_data);
  if (!names) reject("{} has no row of two numbers", path.string());
  reject("{} has no row with the headings '{}' and '{}'", path.string(), (*names)[0], (*names)[1]);
}

void check_units(const Path& path, int line, std::string_view first, std::string_view second) {
  if (!first.empty() && !second.empty() && lower_case(first) != lower_case(second)) {
    reject(R"({}, line {}: one column is in "{}" and the other in "{}"; give both in one unit)",
           path.string(), line, first, second);
  }
}

/// A spreadsheet's row of totals has numbers like any other.
bool is_summary(const CsvRow& row) {
  return std::ranges::any_of(row.cells, [](const std::string& cell) {
    static constexpr std::array<std::string_view, 6> labels{"total", "totals", "subtotal",
                                                            "sum",   "mean",   "average"};
    const std::vector<std::string> words = words_in(cell);
    return !words.empty() && words.size() <= 2 && std::ranges::find(labels, words.back()) != labels.end();
  });
}

/// Drops comments, the row of units, repeated headings, and the totals and notes under the table.
void keep_data(const Path& path, Table& table) {
  const auto cell = [&](const CsvRow& row, int side) { return row.cell(table.columns[side]); };
  const auto has_no_number = [&](const CsvRow& row) {
    return !is_number(cell(row, 0)) && !is_number(cell(row, 1));
  };
  std::erase_if(table.rows, [&](const CsvRow& row) {
    return (is_comment(row) && !is_number(cell(row, 0))) || (cell(row, 0).empty() && cell(row, 1).empty()) ||
           (table.headings && row.cells == table.headings->cells);
  });
  const auto& rows = table.rows;
  if (table.headings) {
    check_units(path, table.headings->line, unit_of(cell(*table.headings, 0)),
                unit_of(cell(*table.headings, 1)));
    if (rows.size() > 1 && has_no_number(rows[0]) && !has_no_number(rows[1])) {
      check_units(path, rows[0].line, cell(rows[0], 0), cell(rows[0], 1));
      table.rows.erase(rows.begin());
    }
  }
  if (std::ranges::all_of(rows, has_no_number)) return;
  // If the first row has such a label too, it is a column's ordinary content.
  const bool has_summaries = !is_summary(rows[0]);
  while (has_no_number(rows.back()) || (has_summaries && is_summary(rows.back()))) table.rows.pop_back();
}

struct Cell {
  int line = 0;
  std::string_view text;
  WrittenNumber number;
};

/// Whether the file's decimal mark is a comma, as far as any cell needs it to be known.
bool has_decimal_commas(const Path& path, const std::vector<Cell>& cells) {
  const auto first = [&](const auto& holds) {
    const auto found = std::ranges::find_if(cells, holds, &Cell::number);
    return found == cells.end() ? nullptr : &*found;
  };
  const Cell* point = first([](const WrittenNumber& number) { return !number.with_comma; });
  const Cell* comma = first([](const WrittenNumber& number) { return !number.with_point; });
  const Cell* either = first([](const WrittenNumber& number) {
    return number.with_point && number.with_comma && number.with_point != number.with_comma;
  });
  if (point != nullptr && comma != nullptr) {
    reject(R"({}, line {}: "{}" has a decimal comma, but "{}" on line {} has a point; use one of them)",
           path.string(), comma->line, comma->text, point->text, point->line);
  }
  if (point == nullptr && comma == nullptr && either != nullptr &&
      either->text.find(',') != std::string::npos) {
    reject(R"({}, line {}: "{}" could be {} or {}; save the file with decimal points)", path.string(),
           either->line, either->text, *either->number.with_comma, *either->number.with_point);
  }
  return comma != nullptr;
}

}  // namespace

std::vector<NumberPair> read_measurements(const Path& path, const std::optional<ColumnNames>& names) {
  Table table = find_table(path, names);
  keep_data(path, table);
  std::vector<Cell> cells;
  for (const CsvRow& row : table.rows) {
    if (table.headings && row.cells.size() > table.headings->cells.size()) {
      reject("{}, line {}: there are {} cells under {} headings{}", path.string(), row.line, row.cells.size(),
             table.headings->cells.size(),
             table.separator == ',' ? "; decimal commas need quotes, or semicolons between the cells" : "");
    }
    for (const int side : {0, 1}) {
      const std::string_view text = row.cell(table.columns[side]);
      cells.push_back({row.line, text, WrittenNumber(text)});
      if (cells.back().number.is_number()) continue;
      reject(R"({}, line {}: {} must be a number, not "{:.40}"; correct or remove the row)", path.string(),
             row.line, names ? (*names)[side] : "each cell", text);
    }
  }
  const auto reading =
      has_decimal_commas(path, cells) ? &WrittenNumber::with_comma : &WrittenNumber::with_point;
  std::vector<NumberPair> pairs;
  for (std::size_t i = 0; i < cells.size(); i += 2)
    pairs.push_back({*(cells[i].number.*reading), *(cells[i + 1].number.*reading)});
  return pairs;
}

}  // namespace vitrail
