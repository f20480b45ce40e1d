#include "run/comparison.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "config/scalars.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "io/byte_file.hpp"
#include "io/page/markup.hpp"
#include "io/pending_file.hpp"
#include "io/rewrite/value.hpp"
#include "io/table/record.hpp"
#include "run/sweep.hpp"

namespace quinkit {

void Comparison::save(const std::string& path) const {
  PendingStream file(path);
  const auto write = [&](const std::vector<std::string>& cells, Range numbers) {
    for (Index at = 0; at < std::ssize(cells); ++at)
      file.stream() << (at > 0 ? "," : "") << (numbers.contains(at) ? cells[at] : csv_cell(cells[at]));
    file.stream() << '\n';
  };
  write(header, {});
  for (const std::vector<std::string>& row : rows) write(row, {column("status") + 1, column("file")});
  file.commit();
}

Comparison Comparison::load(const std::string& path) {
  ByteFile file(path);
  const std::string text = file.read_some(0, std::min(file.size(), Index{1} << 30));
  Comparison table;
  std::vector<Field> fields;
  for (std::string_view rest = text; !rest.empty();) {
    const Record record = split_record(rest, {}, fields);
    rest.remove_prefix(record.bytes);
    if (record.kind != Record::Kind::values) continue;
    std::vector<std::string>& cells = table.header.empty() ? table.header : table.rows.emplace_back();
    for (const Field& field : fields) cells.push_back(field.unescaped());
    cells.resize(table.header.size());
  }
  if (table.column("case") != 0 || table.column("status") > table.column("seconds") ||
      table.column("file") >= table.column("error") || table.column("error") == std::ssize(table.header))
    refuse("{}: is not a sweep's comparison as Quinkit wrote it; run the sweep's config again to renew it", path);
  return table;
}

Index Comparison::column(const std::string& name) const { return std::ranges::find(header, name) - header.begin(); }

std::vector<Index> Comparison::telling_results(std::size_t most) const {
  const Index status = column("status");
  std::vector<Index> all(column("seconds") - status - 1);
  std::ranges::iota(all, status + 1);
  std::vector<Index> differing;
  std::ranges::copy_if(all, std::back_inserter(differing), [&](Index result) {
    std::set<std::string_view> values;
    for (const std::vector<std::string>& row : rows) {
      if (row[status] == "finished") values.insert(row[result]);
    }
    return values.size() > 1;
  });
  if (differing.empty()) differing = all;
  differing.resize(std::min(differing.size(), most));
  return differing;
}

std::string Comparison::Favourite::describe(const Comparison& comparison) const {
  return fmt::format("The silhouette favours {} = {}, with {}.", comparison.header[key], value,
                     page::format_short(silhouette));
}

std::vector<Comparison::Favourite> Comparison::favourites() const {
  std::vector<Favourite> all;
  for (Index key = keys().begin; key < keys().end; ++key) {
    const std::vector<std::string> path = split(header[key], '.');
    const Index result = path.size() == 3 && path[2] == "k" ? column(path[1] + "/silhouette") : std::ssize(header);
    if (result == std::ssize(header)) continue;
    std::map<double, std::pair<std::string, std::vector<double>>> found;
    for (const std::vector<std::string>& row : rows) {
      const std::optional<double> score = parse_real(row[result]);
      if (!score) continue;
      auto& [value, scores] = found[parse_real(row[key]).value_or(0)];
      value = row[key];
      scores.push_back(*score);
    }
    if (found.size() < 2) continue;
    Favourite& best = all.emplace_back(Favourite{key, result, "", -2});
    for (const auto& entry : found) {
      const auto& [value, scores] = entry.second;
      const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
      if (mean > best.silhouette) best = {key, result, value, mean};
    }
  }
  return all;
}

std::vector<std::vector<std::string>> Comparison::brief(std::size_t most_results) const {
  const Index status = column("status");
  std::vector<Index> columns(status + 1);
  std::ranges::iota(columns, 0);
  if (std::ranges::all_of(rows, [&](const auto& row) { return row[status] == "finished"; })) columns.pop_back();
  std::ranges::copy(telling_results(most_results), std::back_inserter(columns));
  columns.push_back(column("seconds"));

  std::vector<std::vector<std::string>> lines(rows.size() + 1);
  for (const Index at : columns) {
    lines[0].push_back(header[at]);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::optional<double> number = at > status ? parse_real(rows[row][at]) : std::nullopt;
      lines[row + 1].push_back(number ? page::format_short(*number) : shortened(rows[row][at], 40));
    }
  }
  lines[0] = short_names(lines[0]);
  return lines;
}

}  // namespace quinkit
