#include "tasks/write/task.hpp"

namespace quinkit::write_rows {
namespace {

Keys keys() {
  return {
      task_key(),
      {.name = "rows",
       .help = "An earlier stage, for the files of its data or contexts; or one of its sources, as in STAGE/queries",
       .required = true,
       .names_stages = true},
      {.name = "where",
       .help = "STAGE/RESULT, a result of 0 and 1; only the rows with 1 are written",
       .names_stages = true},
      truth_key("invert", false, "Writes the rows with 0 instead"),
      {.name = "add",
       .type = Key::Type::named_texts,
       .help = "New columns, each with the STAGE/RESULT that fills it",
       .names_stages = true},
      {.name = "to",
       .type = Key::Type::path,
       .help = "A folder, ending in /, for a file like each of the input's; or one csv, tsv, jsonl or parquet file",
       .required = true,
       .change = Key::Change::harmless,
       .names_output = true},
  };
}

}  // namespace

const TaskKind& kind() {
  static const TaskKind task{.name = "write",
                             .help = "Writes a stage's input rows again, filtered or with results added",
                             .step = "shard",
                             .keys = keys(),
                             .results = {{"written", "How many rows"}},
                             .outline = outline,
                             .load = load,
                             .illustrate = [](const page::Findings&, page::Page&) {},  // its sentence says all
                             .draws = false,
                             .find_damage = find_damage,
                             .revision = 3};
  return task;
}

}  // namespace quinkit::write_rows
