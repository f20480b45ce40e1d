#pragma once

// What a config's SOURCE keys say, before anything is read.

#include <functional>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "core/communicator.hpp"
#include "io/source/file_formats.hpp"
#include "io/source/hive_partition.hpp"
#include "io/source/patterns.hpp"
#include "io/store/stage_record.hpp"

namespace quinkit {

const Keys& source_keys();
/// A key that takes a path or a map of `source_keys`.
Key source_key(std::string name, std::string help, bool required = false);
const Keys& saved_stage_keys();
/// A key that names a finished stage: one of this run, or one in a result file.
Key saved_stage_key(std::string name, std::string help);

struct Source {
  enum class Kind { files, earlier_stage, generated };

  /// Refuses keys that do not go together, and expands patterns. Collective.
  Source(const Communicator& comm, Settings source_settings);

  /// What messages call it.
  std::string label() const;

  bool is_text_table() const { return format == "table" || format == "arff"; }
  bool is_columnar() const { return format == "parquet" || format == "arrow"; }
  /// Whether a row is a line of text, and no table's.
  bool has_lines() const { return format == "text" || format == "jsonl" || format == "libsvm" || format == "sets"; }
  bool may_have_documents() const {
    return format == "text" || format == "jsonl" || format == "files" || is_columnar();
  }
  /// Whether the format can give no dense rows.
  bool is_only_sparse() const { return (has_lines() && format != "jsonl") || format == "files" || format == "mtx"; }

  std::string dataset() const { return settings.has("dataset") ? settings.text("dataset") : ""; }
  /// The key `field`, or else that of the rows that these go with; or empty.
  std::string field(const TextMap& precedent) const;
  /// One of `paths` as the config spells it, so relative if its pattern is.
  std::string name_of(const std::string& path) const;

  /// From the directories of a Parquet or Arrow shard below its search root.
  HivePartition get_partition(Index shard) const;

  void refuse_document_keys() const;
  /// Refuses the keys that select and prepare a table's columns, which are not for `what`.
  void refuse_table_keys(std::string_view what) const;

  Settings settings;
  Kind kind = Kind::files;
  std::vector<std::string> paths;
  /// For Parquet and Arrow, as `list_search_roots` gives them.
  std::vector<std::string> search_roots;
  /// Given as a list or a pattern, even if that comes to one file.
  bool sharded = false;
  std::string format;
  /// Empty for UTF-8.
  std::string encoding;
  std::string stage;
};

/// The key `encoding`, checked; empty for UTF-8.
std::string given_encoding(const Settings& source);

/// What the key `separator` names, a space standing for any blanks.
std::optional<char> given_separator(const Settings& source);

struct ArrayOutline;
class SourceCache;

/// By "STAGE/RESULT".
using Outlines = std::map<std::string, ArrayOutline>;

/// The run that a stage is part of.
struct RunView {
  std::string config_file;
  std::string output;
  /// All stages, in order.
  std::vector<std::pair<std::string, const Settings*>> stages;
  /// Whether the command discards earlier work.
  bool discards = false;
  /// What a rank may use, if the config says.
  std::optional<Index> memory;
  std::optional<Index> gpu_memory;
  /// The run's own folder for what is spilled, which need not exist.
  std::string scratch;
};

/// What reading a source needs from the run.
struct SourceContext {
  const Communicator& comm;
  std::uint64_t seed = 0;
  std::function<StageRecord(const std::string& name)> earlier_stage;
  /// Of the stages' results.
  const Outlines* outlines = nullptr;
  /// Set if the stage is run again and again.
  SourceCache* cache = nullptr;
  /// The format version in which the stage's work began.
  Index version = format_version;
  /// Set if only this result of the stage will be used.
  std::string trial_result;
  /// Where a reader that hashes whole files on its way may say so, which spares reading them twice. It lasts as long
  /// as the task, and starts with those that a stopped run has recorded.
  KnownHashes* hashes = nullptr;
  /// Null for a stage that another one runs.
  const RunView* run = nullptr;
};

/// The stage that a `saved_stage_key` names. Collective.
StageRecord find_saved_stage(const SourceContext& context, const Settings& saved);

}  // namespace quinkit
