#include "storage/measurements.h"

#include <algorithm>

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

/// A spreadsheet's "#DIV/0!" or "#N/A" beside a number is none.
bool is_comment(const CsvRow& row) {
  const std::string_view first = row.cell(0);
  const bool is_error =
      first.size() > 1 && first[1] >= 'A' && first[1] <= 'Z' && std::ranges::any_of(row.cells, is_number);
  return first.starts_with('#') && !is_error;
}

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

bool holds_data(const CsvRow& row) { return std::ranges::count_if(row.cells, is_number) >= 2; }

/// Whether a row is data, if damaged, and no title or note. Accountants' "(1.5)" is not a number here.
bool is_meant_as_data(const CsvRow& row, const Columns& columns) {
  const auto has_digits_only = [](std::string_view cell) {
    return words_in(cell).empty() && cell.find_first_of("0123456789") != std::string_view::npos;
  };
  const std::array cells{row.cell(columns[0]), row.cell(columns[1])};
  return std::ranges::any_of(cells, is_number) || std::ranges::all_of(cells, has_digits_only);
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

std::optional<Table> unnamed_table(const Path& path, std::vector<CsvRow> rows, std::string_view argument) {
  auto data =
      std::ranges::find_if(rows, [](const CsvRow& row) { return holds_data(row) && !is_comment(row); });
  if (data == rows.end()) return std::nullopt;
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < data->cells.size(); ++column) {
    const std::string& cell = data->cells[column];
    if (is_number(cell)) {
      columns.push_back(column);
    } else if (cell.find(' ') != std::string::npos &&
               cell.find_first_not_of("0123456789+- ") == std::string::npos) {
      return std::nullopt;  // "0,5 0,25" has been cut at its decimal commas.
    }
  }
  while (data != rows.begin() && !is_comment(data[-1]) &&
         is_meant_as_data(data[-1], {columns[0], columns[1]}))
    --data;
  for (const CsvRow& row : std::span(data, rows.end())) {
    if (!is_comment(row) && std::ranges::count_if(row.cells, is_number) > 2)
      reject("{}, line {}: there must be two columns of numbers, not more", path.string(), row.line);
  }
  if (data != rows.begin() && columns_named(data[-1], argument) == std::vector{columns[1]})
    std::ranges::reverse(columns);
  return Table{.rows = {data, rows.end()}, .columns = {columns[0], columns[1]}};
}

/// Tries each separator, and takes the first that gives rows of numbers.
template <class Find>
std::optional<Table> find_table(const Path& path, const Find& find) {
  const std::string text = read_text(path);
  std::optional<Table> without_data;
  for (const char separator : separators) {
    std::vector<CsvRow> rows = split_csv(text, separator);
    for (CsvRow& row : rows) {
      // NumPy writes "# expected measured", where the mark is no heading.
      if (separator == ' ' && row.cells.size() > 1 && row.cells[0] == "#") {
        row.cells[1].insert(0, "# ");
        row.cells.erase(row.cells.begin());
      }
    }
    std::optional<Table> table = find(std::move(rows));
    if (!table) continue;
    table->separator = separator;
    if (std::ranges::any_of(table->rows, holds_data)) return table;
    if (!without_data) without_data = std::move(table);
  }
  return without_data;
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
  const auto is_text = [&](const CsvRow& row) { return !is_meant_as_data(row, table.columns); };
  const bool numbers_rows = std::ranges::all_of(table.rows, is_comment);  // As in "#12".
  std::erase_if(table.rows, [&](const CsvRow& row) {
    return (is_comment(row) && !numbers_rows) || (cell(row, 0).empty() && cell(row, 1).empty()) ||
           (table.headings && row.cells == table.headings->cells);
  });
  const auto& rows = table.rows;
  if (table.headings) {
    check_units(path, table.headings->line, unit_of(cell(*table.headings, 0)),
                unit_of(cell(*table.headings, 1)));
    if (rows.size() > 1 && is_text(rows[0]) && !is_text(rows[1])) {
      check_units(path, rows[0].line, cell(rows[0], 0), cell(rows[0], 1));
      table.rows.erase(rows.begin());
    }
  }
  if (std::ranges::all_of(rows, is_text)) return;
  // If the first row has such a label too, it is a column's ordinary content.
  const bool has_summaries = !is_summary(rows[0]);
  while (is_text(rows.back()) || (has_summaries && is_summary(rows.back()))) table.rows.pop_back();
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

/// With spaces as separators, a missing cell shifts those after it.
void check_width(const Path& path, const Table& table, const CsvRow& row) {
  const std::size_t width = table.headings ? table.headings->cells.size() : row.cells.size();
  if (row.cells.size() == width || (row.cells.size() < width && table.separator != ' ')) return;
  reject("{}, line {}: there are {} cells under {} headings{}", path.string(), row.line, row.cells.size(),
         width,
         table.separator == ',' ? "; decimal commas need quotes, or semicolons between the cells" : "");
}

std::vector<NumberPair> numbers_in(const Path& path, Table table, const ColumnNames& names) {
  keep_data(path, table);
  std::vector<Cell> cells;
  for (const CsvRow& row : table.rows) {
    check_width(path, table, row);
    for (const int side : {0, 1}) {
      const std::string_view text = row.cell(table.columns[side]);
      cells.push_back({row.line, text, WrittenNumber(text)});
      if (cells.back().number.is_number()) continue;
      reject(R"({}, line {}: {} must be a number, not "{:.40}"; correct or remove the row)", path.string(),
             row.line, names[side], text);
    }
  }
  const auto reading =
      has_decimal_commas(path, cells) ? &WrittenNumber::with_comma : &WrittenNumber::with_point;
  std::vector<NumberPair> pairs;
  for (std::size_t i = 0; i < cells.size(); i += 2)
    pairs.push_back({*(cells[i].number.*reading), *(cells[i + 1].number.*reading)});
  return pairs;
}

}  // namespace

std::vector<NumberPair> read_columns(const Path& path, const ColumnNames& names) {
  auto table =
      find_table(path, [&](std::vector<CsvRow> rows) { return named_table(path, std::move(rows), names); });
  if (!table) reject("{} has no row with the headings '{}' and '{}'", path.string(), names[0], names[1]);
  return numbers_in(path, *std::move(table), names);
}

std::vector<NumberPair> read_function(const Path& path, std::string_view argument) {
  auto table = find_table(
      path, [&](std::vector<CsvRow> rows) { return unnamed_table(path, std::move(rows), argument); });
  if (!table) reject("{} has no row of two numbers", path.string());
  return numbers_in(path, *std::move(table), {argument, "the value"});
}

}  // namespace vitrail
