#include "io/source/source.hpp"

#include <filesystem>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/source/reading.hpp"
#include "io/store/run_file.hpp"
#include "io/stream/converter.hpp"

namespace quinkit {
namespace {

void list_files(const Communicator& comm, Source& source) {
  source.paths = list_paths(
      comm, source.settings, "path",
      source.settings.is("format", "files") ? DirectoryExpansion::all_files : DirectoryExpansion::parquet_dataset);
  source.sharded = source.settings.is_list("path") || source.paths != source.settings.texts("path");

  source.format = source.settings.has("format") ? source.settings.text("format") : guess_format(source.paths.front());
  for (const std::string& path : source.paths) {
    if (source.settings.has("format") || (!source.format.empty() && guess_format(path) == source.format)) continue;
    source.settings.refuse_key(
        "path",
        fmt::format("the extension of {1} {2}; name it with the key 'format' ({0})", join(format_names()), path,
                    source.format.empty() ? "does not tell its format" : "is of another format than the first file's"));
  }
  if (source.is_columnar() && source.sharded) {
    comm.on_root([&] { source.search_roots = list_search_roots(source.settings, "path"); });
    source.search_roots = comm.gather_all(source.search_roots);
  }
}

}  // namespace

Source::Source(const Communicator& comm, Settings source_settings) : settings(std::move(source_settings)) {
  if (int{settings.has("path")} + int{settings.has("from")} + int{settings.has("generate")} != 1) {
    settings.refuse_key("", "needs exactly one of the keys 'path', 'from' and 'generate'");
  }
  if (settings.has("path")) {
    list_files(comm, *this);
  } else if (settings.has("from")) {
    kind = Kind::earlier_stage;
    const std::string& from = settings.text("from");
    const std::size_t slash = from.find('/');
    if (slash == std::string::npos) settings.refuse_key("from", "takes STAGE/RESULT, such as clusters/centroids");
    stage = from.substr(0, slash);
  } else {
    kind = Kind::generated;
    if (settings.integers("shape").empty()) settings.refuse_key("generate", "needs the key 'shape', such as [1000, 8]");
  }
  if (settings.has("columns") && settings.has("drop"))
    settings.refuse_key("drop", "cannot stand beside 'columns'; keep one");
  settings.allow_only_if(kind == Kind::files, {"format"}, "a path");
  settings.allow_only_if(kind == Kind::generated, {"shape"}, "generate");
  settings.allow_only_if(kind != Kind::generated, {"columns", "drop"}, "a path or from");
  settings.allow_only_if(settings.is("generate", "blobs"), {"centers", "spread"}, "generate: blobs");
  settings.allow_only_if(format == "hdf5" || format == "h5ad" || format == "npz", {"dataset"},
                         "HDF5, h5ad and npz files");
  settings.allow_only_if(format == "table", {"decimal", "header", "skip"}, "tables in text files");
  settings.allow_only_if(is_text_table() || is_columnar(), {"categorical"}, "tables");
  settings.allow_only_if(format == "table" || format == "sets", {"separator"}, "tables in text files, and sets");
  settings.allow_only_if(is_text_table() || is_columnar() || format == "jsonl", {"key"}, "tables and JSON Lines");
  settings.allow_only_if(format == "jsonl" || is_columnar(), {"field"}, "JSON Lines, Parquet and Arrow");
  settings.allow_only_if(is_text_table() || has_lines() || format == "files", {"encoding"},
                         "tables, lines and documents in text files");
  encoding = given_encoding(settings);
  if (!may_have_documents()) refuse_document_keys();
}

void Source::refuse_document_keys() const {
  settings.refuse_changed({"shingle", "shingle_unit", "lowercase", "normalize", "normalize_digits"},
                          is_columnar() || format == "jsonl"
                              ? "is only for documents; name the 'field' that holds them, or remove it"
                              : "is only for documents; add 'format: text' or 'format: jsonl', or remove it");
}

void Source::refuse_table_keys(std::string_view what) const {
  settings.refuse_changed({"columns", "drop", "categorical", "missing", "scale"},
                          fmt::format("is not for {}; remove it", what));
}

std::string Source::field(const TextMap& precedent) const {
  return settings.has("field") ? settings.text("field") : value_in(precedent, "field");
}

std::string Source::name_of(const std::string& path) const {
  const std::string folder = (settings.node().find("path")->origin.folder / "").string();
  return std::filesystem::path(path.starts_with(folder) ? path.substr(folder.size()) : path).lexically_normal();
}

HivePartition Source::get_partition(Index shard) const {
  for (const std::string& root : search_roots) {
    if (paths[shard].starts_with(root)) return parse_hive_partition(paths[shard].substr(root.size()));
  }
  return {};
}

std::string given_encoding(const Settings& source) {
  if (!source.has("encoding")) return "";
  const std::string& name = source.text("encoding");
  if (lowercase(name) == "utf-8" || lowercase(name) == "utf8") return "";
  // A slash would bring in iconv's options, which drop or replace letters silently.
  if (name.empty() || name.contains('/') || !Converter(name, "UTF-8").is_known())
    source.refuse_key("encoding",
                      fmt::format("{} is not among those that iconv -l lists, such as windows-1252, latin1 or utf-16",
                                  in_quotes(name)));
  return name;
}

std::optional<char> given_separator(const Settings& source) {
  return source.has("separator") ? separator_named(source.text("separator")) : std::nullopt;
}

std::string Source::label() const {
  if (kind != Kind::files) return kind == Kind::generated ? settings.where() : settings.text("from");
  return paths.size() == 1 ? paths.front() : fmt::format("{} and {} more", paths.front(), paths.size() - 1);
}

StageRecord find_saved_stage(const SourceContext& context, const Settings& saved) {
  if (!saved.has("path")) return context.earlier_stage(saved.text("stage"));
  StageRecord record;
  context.comm.together([&] { record = find_finished_stage(saved.text("path"), saved.text("stage")); });
  return record;
}

}  // namespace quinkit
