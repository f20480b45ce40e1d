#pragma once

#include <optional>

#include "core/stopwatch.hpp"
#include "io/store/run_file_writer.hpp"
#include "run/plan.hpp"

namespace quinkit {

/// Keeps a run's files: the result, the checkpoint, and beside that a part for each finished stage, so that what is
/// finished is written once. All that writes is collective.
class RunFiles {
 public:
  RunFiles(const Communicator& comm, std::string output, RunDescription description);

  /// Copies a finished stage of another run to a part, and gives the record found there.
  StageRecord copy_to_part(const StageRecord& record) const;
  /// Before anything is saved.
  void take_up(const std::vector<PlannedStage>& stages);

  /// What is stored of a stage, and the file that holds it now.
  StageRecord stored(const std::string& name) const;

  /// Whether it has written a checkpoint.
  bool has_written() const { return has_written_; }

  /// Writes state that will not change again to a part, and names that in `record`.
  void save_settled(StageRecord& record, Arrays arrays) const;
  /// Writes the checkpoint, with the state of the stage in progress if there is one.
  void save_checkpoint(const std::optional<StageEntry>& in_progress);
  /// Stores a finished stage when others still have work. A checkpoint lists all stages, so among very many short ones
  /// it is written only now and then.
  void save_stage(const StageEntry& stage);
  /// Writes that checkpoint now, if one is owed. Not collective, so that it also serves after an error.
  void list_saved_stages();
  /// Writes the result, with the last stage if it is not yet stored, and removes the checkpoint.
  void save_result(const std::optional<StageEntry>& last);

  /// Removes the checkpoint and its parts, once the result has all.
  void remove_checkpoint() const;

 private:
  std::vector<StageEntry> entries_with(const std::optional<StageEntry>& current, bool refer_to_parts) const;
  std::string part_path(const StageRecord& record, std::string_view suffix) const;
  void write_part(StageEntry stage);
  void remove_unused_parts(const std::vector<StageEntry>& entries) const;

  const Communicator& comm_;
  std::string output_;
  std::string parts_;
  RunDescription description_;
  /// Without the config, which grows with the number of stages.
  RunDescription part_description_;
  std::vector<std::string> order_;
  std::map<std::string, StageRecord> records_;
  bool has_written_ = false;
  bool owes_checkpoint_ = false;
  Stopwatch since_checkpoint_;
  double checkpoint_seconds_ = 0;
};

}  // namespace quinkit
