#include "io/source/labels.hpp"

#include <unordered_map>

#include "config/scalars.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "io/source/cache.hpp"
#include "io/source/readers.hpp"

namespace quinkit {
namespace {

void sort_names(std::vector<std::string>& names) {
  if (!std::ranges::all_of(names, [](const std::string& name) { return parse_real(name).has_value(); })) return;
  // Integers that one double stands for have the same sign and length, so their text orders them.
  std::ranges::stable_sort(names, [](const std::string& a, const std::string& b) {
    const double first = parse_real(a).value_or(0);
    const double second = parse_real(b).value_or(0);
    return first != second ? first < second : first < 0 ? a > b : a < b;
  });
}

Labels read_afresh(const SourceContext& context, const Settings& settings) {
  const Communicator& comm = context.comm;
  const Source source(comm, settings);
  if (source.kind == Source::Kind::generated)
    settings.refuse_key("generate", "makes no labels; give a 'path' or 'from'");
  if (source.format == "jsonl") settings.refuse_key("path", "is JSON Lines, and labels must be in a table or an array");
  Labels labels;
  labels.files = source.paths.empty() ? std::vector{source.label()} : source.paths;
  const std::vector<std::string> texts = source.is_text_table() ? read_table_texts(comm, source, labels)
                                         : source.is_columnar() ? read_columnar_texts(comm, source, labels)
                                                                : read_array_texts(context, source, labels);
  const Range mine = comm.my_share(labels.offsets.back());

  std::unordered_map<std::string_view, std::int32_t> codes;
  std::vector<std::string> distinct;
  comm.together([&] {
    for (Index row = 0; row < mine.size() && std::ssize(codes) <= most_labels; ++row) {
      if (!codes.emplace(texts[row], 0).second) continue;
      if (texts[row] == "nan" || texts[row] == "-nan" || texts[row] == "NaN")
        refuse("{}: the label is NaN; mend it", labels.place_of(mine.begin + row));
      distinct.push_back(normal_name(texts[row]));
    }
  });
  labels.names = comm.union_of(distinct);
  if (std::ssize(labels.names) > most_labels || comm.any(std::ssize(codes) > most_labels))
    refuse("{}: has more than {} different labels; choose another column", source.label(), most_labels);

  sort_names(labels.names);
  std::unordered_map<std::string_view, std::int32_t> positions;
  for (const std::string& name : labels.names) positions.emplace(name, positions.size());
  for (auto& [text, code] : codes) code = positions.at(normal_name(text));
  labels.codes = Array::distributed(element_of<std::int32_t>, {labels.offsets.back()}, mine);
  for (Index row = 0; row < mine.size(); ++row) labels.codes.data<std::int32_t>()[row] = codes.at(texts[row]);
  return labels;
}

}  // namespace

void check_one_column(const Source& source, Index columns) {
  if (columns != 1) source.settings.refuse_key("", fmt::format("has {} columns; choose one with 'columns'", columns));
}

Labels read_labels(const SourceContext& context, const Settings& settings) {
  return read_once<Labels>(
      context, settings, "labels", [&] { return read_afresh(context, settings); },
      [](Labels& labels) { labels.codes = labels.codes.copy(); });
}

}  // namespace quinkit
