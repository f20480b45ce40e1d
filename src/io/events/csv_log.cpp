#include "core/unicode.hpp"
#include "io/events/collector.hpp"
#include "io/source/columns.hpp"
#include "io/table/layout.hpp"

namespace quinkit {
namespace {

struct LogColumns {
  TableLayout layout;
  Index case_name = 0;
  Index activity = 0;
  Index timestamp = 0;
  /// -1 if there is none.
  Index transition = -1;
};

LogColumns find_columns(const std::string& path, const LogFormat& format) {
  TableHints hints = format.table;
  hints.header = true;
  hints.names = {folded_name(format.case_name), folded_name(format.activity), folded_name(format.timestamp)};
  LogColumns columns{find_layout(path, hints)};
  const std::vector<std::string>& names = columns.layout.names;
  if (names.empty()) refuse("{}: has no events", path);
  const auto find = [&](const char* key, const std::string& name) {
    const std::vector<Index> found = columns_named(names, name);
    if (found.size() == 1) return columns.layout.fields.begin + found.front();
    refuse("{}: has {} column {}; name the right one with the key '{}': {}", path,
           found.empty() ? "no" : "more than one", in_quotes(name), key, suggest(name, names));
  };
  columns.case_name = find("case", format.case_name);
  columns.activity = find("activity", format.activity);
  columns.timestamp = find("timestamp", format.timestamp);
  if (format.transition != usual_transition || !columns_named(names, format.transition).empty())
    columns.transition = find("transition", format.transition);
  return columns;
}

}  // namespace

void check_csv_log(const std::string& path, const LogFormat& format) { find_columns(path, format); }

std::vector<Event> read_csv_log(const std::string& path, const LogFormat& format) {
  const LogColumns columns = find_columns(path, format);
  const TableLayout& layout = columns.layout;
  EventCollector collector(path, format);
  Numbering cases;
  const auto add = [&](const Record& record, std::string_view, const std::vector<Field>& fields, Index line) {
    if (record.kind != Record::Kind::values) return;
    if (!collector.keeps(columns.transition < 0 ? "" : fields[columns.transition].text)) return;
    if (fields[columns.case_name].text.empty())
      refuse("{}, line {}: the event has no {}; mend it, or set 'case'", path, line, in_quotes(format.case_name));
    collector.add(line, cases(fields[columns.case_name].unescaped()), fields[columns.activity].unescaped(),
                  fields[columns.timestamp].text);
  };

  ByteFile file(path, format.table.decoding);
  for_each_record(file, layout, add);
  return collector.finish();
}

}  // namespace quinkit
