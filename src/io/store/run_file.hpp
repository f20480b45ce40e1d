#pragma once

// Reading results and checkpoints. A damaged or foreign file is an InputError that names it.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/store/stage_record.hpp"
#include "io/store/stored_array.hpp"

namespace quinkit {

/// The stages of a result or checkpoint, in order. Those that a checkpoint keeps in parts beside it are included.
std::vector<StageRecord> read_records(const std::string& path);

/// The resolved config that it was written from.
std::string read_config(const std::string& path);

/// Its version, device, ranks and threads, and the path of its config.
RunDescription read_description(const std::string& path);

/// The record of a finished stage; refuses any other name.
StageRecord find_finished_stage(const std::string& path, const std::string& stage);

/// The arrays of one stage.
class StoredStage {
 public:
  explicit StoredStage(const StageRecord& record);

  const std::string& file() const { return file_; }
  /// The format version in which its work began.
  Index version() const { return version_; }
  const TextMap& settings() const { return settings_; }
  /// All arrays, its state included.
  const std::vector<std::string>& names() const { return names_; }
  bool has(const std::string& name) const;
  bool has_state() const;

  /// Calls `use` with one array. Refuses a name that is not there.
  void with_array(const std::string& name, const std::function<void(const StoredArray&)>& use) const;
  /// Read whole and verified.
  Array read(const std::string& name) const;
  /// Refuses saved state that is not of the size which the input now asks for.
  void check_fits(const std::string& name, Index values) const;
  /// Not verified: these rows, or else this rank's even share. Collective.
  Array read_rows(const Communicator& comm, const std::string& name, std::optional<Range> rows = {}) const;
  /// Checks every array against its checksum, each rank reading its share. Collective.
  void verify(const Communicator& comm) const;

 private:
  std::string file_;
  std::string stage_;
  Index version_;
  TextMap settings_;
  h5::Handle group_;
  std::vector<std::string> names_;
  /// Those of the names that the group lacks are in it.
  std::unique_ptr<StoredStage> settled_;
};

}  // namespace quinkit
