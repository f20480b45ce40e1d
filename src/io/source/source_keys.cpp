#include "io/source/source.hpp"

namespace quinkit {

const Keys& source_keys() {
  using Type = Key::Type;
  static const Keys keys{
      {.name = "path",
       .type = Type::path,
       .help = "A file, which may be packed with gzip or zstd; or shards, as a list or a pattern with * or **, whose "
               "rows are joined",
       .list = true,
       .change = Key::Change::harmless},
      {.name = "format",
       .type = Type::choice,
       .help = "Overrides the guess from the extension",
       .choices = format_names()},
      {.name = "dataset", .help = "The array of an HDF5, h5ad or npz file that has several"},
      {.name = "encoding", .help = "A text file's, by iconv's name for it (UTF-8 if not set)"},
      {.name = "from", .help = "STAGE/RESULT, an earlier stage's result, in place of a path"},
      {.name = "generate",
       .type = Type::choice,
       .help = "Makes the values from the seed, in place of a path",
       .choices = {"normal", "uniform", "blobs"}},
      {.name = "shape", .type = Type::integer, .help = "The shape to generate, rows first", .minimum = 0, .list = true},
      {.name = "centers",
       .type = Type::integer,
       .help = "How many blobs, with centres drawn from -10 to 10 (10 if not set)",
       .minimum = 1},
      {.name = "spread", .type = Type::real, .help = "A blob's standard deviation (1 if not set)", .minimum = 0},
      {.name = "columns",
       .type = Type::column,
       .help = "The columns to use, in this order; a name may be a pattern such as feature_*",
       .list = true},
      {.name = "drop", .type = Type::column, .help = "The columns to leave out", .list = true},
      {.name = "key", .type = Type::column, .help = "The column, or the field of JSON Lines, that names the rows"},
      {.name = "categorical",
       .type = Type::column,
       .help = "A table's columns to encode one-hot; auto takes those that are not numbers",
       .choices = {"all", "auto"},
       .list = true},
      {.name = "missing",
       .type = Type::real,
       .help = "What replaces NaN or an empty cell; drop omits such rows from the data of a fit",
       .fallback = "error",
       .choices = {"error", "mean", "drop"}},
      choice_key("scale", {"none", "standard", "numbers", "unit"},
                 "standard gives each column mean 0 and variance 1; numbers does so but leaves one-hot columns at 0 "
                 "and 1; unit gives each row length 1"),
      {.name = "precision",
       .type = Type::choice,
       .help = "Overrides the precision that follows from the input's type",
       .choices = {"float32", "float64"}},
      {.name = "separator",
       .type = Type::choice,
       .help = "What separates a table's cells or a set's items, if it cannot be told from the file",
       .choices = {"comma", "semicolon", "tab", "blanks", "bar"}},
      {.name = "decimal",
       .type = Type::choice,
       .help = "A table's decimal mark, if it cannot be told from the file",
       .choices = {"point", "comma"}},
      {.name = "header", .type = Type::truth, .help = "Whether a table has one, if that cannot be told from the file"},
      {.name = "skip", .type = Type::integer, .help = "Lines to pass over at the top of a table", .minimum = 0},
      {.name = "field",
       .help = "The field of JSON Lines, or the column of Parquet or Arrow, that holds the document (text if not set) "
               "or a list of numbers; dots lead into nested ones"},
      {.name = "shingle",
       .type = Type::integer,
       .help = "How many words or characters in a row make one feature of a document (3 if not set, "
               "and for the words of k-means 1)",
       .minimum = 1,
       .maximum = 1000},
      {.name = "shingle_unit",
       .type = Type::choice,
       .help = "What a shingle is made of (word if not set)",
       .choices = {"word", "char"}},
      {.name = "lowercase",
       .type = Type::truth,
       .help = "Whether a document's letter case is ignored (false if not set)"},
      {.name = "normalize",
       .type = Type::truth,
       .help = "Whether a document's letter case, accents and punctuation are ignored (false if not set)"},
      {.name = "normalize_digits",
       .type = Type::truth,
       .help = "With normalize, whether all numbers count as equal (false if not set)"},
  };
  return keys;
}

Key source_key(std::string name, std::string help, bool required) {
  return {.name = std::move(name),
          .type = Key::Type::map,
          .help = std::move(help),
          .required = required,
          .children = &source_keys(),
          .shorthand = "path",
          .type_name = "SOURCE"};
}

const Keys& saved_stage_keys() {
  static const Keys keys{
      {.name = "path",
       .type = Key::Type::path,
       .help = "A result file; without it, the stage is an earlier one of this run",
       .change = Key::Change::harmless},
      {.name = "stage", .help = "The stage's name", .required = true},
  };
  return keys;
}

Key saved_stage_key(std::string name, std::string help) {
  return {.name = std::move(name),
          .type = Key::Type::map,
          .help = std::move(help),
          .children = &saved_stage_keys(),
          .supplies_defaults = true};
}

}  // namespace quinkit
