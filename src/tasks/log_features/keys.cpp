#include "tasks/log_features/task.hpp"

namespace quinkit::log_features {
namespace {

Keys keys() {
  using Type = Key::Type;
  return {
      task_key(),
      {.name = "logs",
       .type = Type::path,
       .help = "XES or CSV files, possibly packed with gzip or zstd: a path, a pattern with * or a list",
       .required = true,
       .list = true,
       .change = Key::Change::harmless,
       .names_files = true},
      {.name = "case",
       .help = "The column that names a table's cases; in XES each trace is one",
       .fallback = "case:concept:name"},
      {.name = "activity", .help = "The column or the attribute that names the activity", .fallback = "concept:name"},
      {.name = "timestamp", .help = "The column or the attribute with the time", .fallback = "time:timestamp"},
      {.name = "transition",
       .help = "The column or the attribute that lifecycle looks at",
       .fallback = "lifecycle:transition"},
      choice_key("lifecycle", {"complete", "all"}, "complete keeps the events that are complete or have no transition"),
      choice_key("per", {"log", "event"}, "event gives a row for each event in time order, for the log cut off there"),
      choice_key("time_format", {"auto", "ymd", "dmy", "mdy", "seconds", "milliseconds", "spreadsheet"},
                 "The order of a date's parts, the unit of a number since 1970, or a spreadsheet's day numbers, if "
                 "that cannot be told from the file"),
      *find_key(source_keys(), "separator"),
      *find_key(source_keys(), "skip"),
      *find_key(source_keys(), "encoding"),
  };
}

}  // namespace

const TaskKind& kind() {
  static const TaskKind task{
      .name = "log_features",
      .help = "Describes each event log by eight numbers",
      .step = "log",
      .keys = keys(),
      .results = {{"features", "[rows, 8], with a row for each log or for each event"},
                  {"names", "[logs], the files' names without their extensions, which are the rows' keys"},
                  {"offsets", "With per: event, each log's first row and last the number of rows"},
                  {"keys", "With per: event, [rows], each row's log"}},
      .outline = outline,
      .load = load,
      .illustrate = illustrate,
      .draws = false,
      .revision = 3};
  return task;
}

}  // namespace quinkit::log_features
