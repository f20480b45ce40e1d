#pragma once

#include "io/rewrite/row_changes.hpp"
#include "io/store/run_file.hpp"
#include "tasks/write/targets.hpp"

namespace quinkit::write_rows {

/// The results that a write stage takes from earlier ones, checked against the files that its rows are in.
/// How many shards a rank writes at once, within the key `memory`.
int choose_thread_count(const RunView& run, const Source& source);

class Inputs {
 public:
  /// Refuses files that have changed since they were read, and results that are not for their rows. Collective.
  Inputs(const SourceContext& context, const Settings& settings, const Targets& targets);

  /// A hash of all that the written bytes follow from.
  std::uint64_t recipe() const { return recipe_; }
  /// How the stage read its table.
  const TextMap& reading() const { return reading_; }

  /// Reads the shard's rows of the results, so only one thread may call it.
  RowChanges changes_for(Index shard) const;
  void check_unchanged(Index shard) const;

 private:
  struct Result {
    /// The key that names it, and its column if it is added.
    std::string key;
    std::string column;
    std::shared_ptr<const StoredStage> stage;
    std::string name;
    std::optional<Array> names;
  };

  void check_source(const StageRecord& record);
  Result open_result(const SourceContext& context, const std::string& key, const Node& node, const StoredStage& owner);

  const Communicator& comm_;
  const Settings& settings_;
  const Targets& targets_;
  std::vector<FileStamp> stamps_;
  /// Each shard's first row, and last their number; none if no result tells.
  std::vector<Index> offsets_;
  std::vector<Result> results_;
  TextMap reading_;
  std::uint64_t recipe_ = 0;
};

}  // namespace quinkit::write_rows
