#include <cmath>
#include <map>

#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "io/source/join.hpp"
#include "io/source/labels.hpp"

namespace quinkit {

Dense pivot(const Communicator& comm, const Labels& labels, const Dense& values) {
  struct PivotEntry {
    Index row;
    Index label;
    double value;
  };
  const Array& keys = labels.keys.value();
  const KeyRoute by_key(comm, keys);
  const std::vector<double> numbers = as_doubles(values.values);
  std::vector<PivotEntry> cells(numbers.size());
  for (Index row = 0; row < std::ssize(cells); ++row)
    cells[row] = {keys.rows().begin + row, labels.codes.data<std::int32_t>()[row], numbers[row]};
  cells = by_key.route().send(cells);
  const auto key_of = [&](Index at) { return by_key.keys()[at]; };
  std::vector<std::string_view> names;
  std::map<std::string_view, Index> rows;
  for (Index at = 0; at < std::ssize(cells); ++at) {
    if (rows.emplace(key_of(at), rows.size()).second) names.push_back(key_of(at));
  }
  const Index width = std::ssize(labels.names);
  require_host_memory(comm, 8 * static_cast<double>(std::ssize(rows) * width), labels.files.front());
  Dense wide{.values = Array::in_rank_order(comm, element_of<double>, {std::ssize(rows), width})};
  wide.values.column_names = labels.names;
  wide.keys = Array::of_row_texts(comm, std::ssize(names), [&](Index row) { return names[row]; });
  wide.files = labels.files;
  const std::span<double> table = wide.values.values<double>();
  std::ranges::fill(table, NAN);
  comm.together([&] {
    for (Index at = 0; at < std::ssize(cells); ++at) {
      double& value = table[rows.at(key_of(at)) * width + cells[at].label];
      if (!std::isnan(value)) {
        refuse("{}: repeats the key {} with {}; keep one row for each pair", labels.place_of(cells[at].row),
               in_quotes(key_of(at)), in_quotes(labels.names[cells[at].label]));
      }
      value = cells[at].value;
    }
    for (const auto& [key, row] : rows) {
      for (Index label = 0; label < width; ++label) {
        if (!std::isnan(table[row * width + label])) continue;
        if (values.encoding.fill.empty()) {
          refuse("{}: has no row for the key {} with {}; add one, or set 'missing' to mean or a number",
                 labels.files.front(), in_quotes(key), in_quotes(labels.names[label]));
        }
        table[row * width + label] = values.encoding.fill.front();
      }
    }
  });
  return wide;
}

}  // namespace quinkit
