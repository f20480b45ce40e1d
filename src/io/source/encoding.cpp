#include "io/source/encoding.hpp"

#include <fmt/format.h>

#include "io/source/reading.hpp"

namespace quinkit {

Columns Encoding::encoded_columns() const {
  if (categories.empty()) return columns;
  Columns encoded;
  for (Index column = 0; column < columns.count; ++column) {
    const std::string name = columns.names.empty() ? std::to_string(column) : columns.names[column];
    if (categories[column].empty()) encoded.names.push_back(name);
    for (const std::string& category : categories[column])
      encoded.names.push_back(fmt::format("{}={}", name, category));
  }
  encoded.count = std::ssize(encoded.names);
  return encoded;
}

std::string Encoding::scale_name() const {
  if (unit_rows) return "unit";
  if (mean.empty()) return "none";
  const std::vector<Index> one_hot = one_hot_columns();
  return !one_hot.empty() && mean[one_hot.front()] == 0 ? "numbers" : "standard";
}

std::vector<Index> Encoding::one_hot_columns() const {
  std::vector<Index> one_hot;
  Index next = 0;
  for (const std::vector<std::string>& some : categories) {
    for (std::size_t left = some.size(); left > 0; --left) one_hot.push_back(next++);
    if (some.empty()) ++next;
  }
  return one_hot;
}

void Encoding::save(Arrays& results, const std::string& carrier) const {
  results.at(carrier).reading = reading;
  if (!categories.empty()) {
    std::vector<Index> counts;
    std::vector<std::string> joined;
    for (const std::vector<std::string>& some : categories) {
      counts.push_back(std::ssize(some));
      joined.insert(joined.end(), some.begin(), some.end());
    }
    results["encoding/category_counts"] = Array::of(counts);
    results["encoding/categories"] = Array::of_texts(joined);
    if (!columns.names.empty()) results["encoding/columns"] = Array::of_texts(columns.names);
  }
  if (!fill.empty()) results["encoding/fill"] = Array::of(fill);
  if (!mean.empty()) {
    results["encoding/mean"] = Array::of(mean);
    results["encoding/deviation"] = Array::of(deviation);
  }
  if (unit_rows) results["encoding/unit_rows"] = Array::scalar<Index>(1);
}

Encoding Encoding::load(const StoredStage& stage, const std::string& carrier, const std::string& source,
                        const Columns& encoded) {
  const auto numbers = [&](const std::string& name) {
    return stage.has(name) ? stage.read(name).to_vector<double>() : std::vector<double>();
  };
  Encoding encoding{.columns = encoded,
                    .fill = numbers("encoding/fill"),
                    .mean = numbers("encoding/mean"),
                    .deviation = numbers("encoding/deviation"),
                    .unit_rows = stage.has("encoding/unit_rows"),
                    .reading = load_reading(stage, carrier, source)};
  if (!stage.has("encoding/categories")) return encoding;
  const std::vector<std::string> joined = stage.read("encoding/categories").texts();
  auto next = joined.begin();
  for (const Index count : stage.read("encoding/category_counts").to_vector<Index>()) {
    encoding.categories.emplace_back(next, next + count);
    next += count;
  }
  encoding.columns = {std::ssize(encoding.categories)};
  if (stage.has("encoding/columns")) encoding.columns.names = stage.read("encoding/columns").texts();
  return encoding;
}

}  // namespace quinkit
