#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "io/file_stamp.hpp"
#include "io/hdf5.hpp"

namespace quinkit {

/// The version of the layout of results and checkpoints that this build writes, and the newest that it reads.
inline constexpr Index format_version = 3;

struct InputFile {
  /// The config key that names it, from the stage down.
  std::string key;
  std::string path;
  FileStamp stamp;
  std::uint64_t hash = 0;
};

/// Everything that a stage's results depend on.
struct Provenance {
  TextMap settings;
  /// Iteration limits, which may be raised.
  TextMap limits;
  /// The identity of each earlier stage that it reads.
  TextMap upstream;
  std::vector<InputFile> inputs;

  /// A hash of all of the above but the inputs' paths and time stamps.
  std::string identity() const;
};

/// What one rank has received from the others, and its time in MPI, waiting included.
struct Traffic {
  Index messages = 0;
  Index bytes = 0;
  double seconds = 0;
};

/// What a result or checkpoint says of one stage, besides its arrays.
struct StageRecord {
  std::string name;
  bool finished = false;
  /// One sentence on what it found, or on how far it has come.
  std::string summary;
  /// As `Task::details`. They quote columns' names, which no dataset depends on.
  std::vector<std::string> details;
  Provenance provenance;
  Index steps = 0;
  double seconds_read = 0;
  double seconds_compute = 0;
  double seconds_write = 0;
  Traffic traffic;
  /// The most memory that a rank's process had taken by its end.
  Index peak_bytes = 0;
  /// The file whose group `name` holds its arrays.
  std::string file;
  /// For an unfinished stage, a file with more of its state, which no later step changes; relative to the folder of
  /// `file`.
  std::string settled_part;
  /// The format version in which its work began. That decides how its documents are split, and what its record lacks.
  Index version = format_version;
  /// The revisions of its task and readers when its work began. Empty before format version 3.
  TextMap revisions;
  /// Whether results with input rows or text were left out, because `store_samples` was false.
  bool omits_samples = false;

  double seconds() const { return seconds_read + seconds_compute + seconds_write; }
};

/// The root attributes of a result or checkpoint, besides its format version and its list of stages.
struct RunDescription {
  TextMap texts;
  std::map<std::string, Index> numbers;
};

/// As attributes of the stage's group.
void write_record(hid_t group, const StageRecord& record);
StageRecord read_record(hid_t group, const std::string& name);

/// Where a task's state lies within its stage's group.
inline const std::string state_prefix = "state/";

}  // namespace quinkit
