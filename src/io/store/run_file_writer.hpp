#pragma once

#include <string>
#include <vector>

#include "core/array.hpp"
#include "io/store/stage_record.hpp"

namespace quinkit {

struct StageEntry {
  enum class Content {
    /// `arrays`, from memory.
    arrays,
    /// A copy of the group in `record.file`.
    copy,
    /// Only the name of `record.file`, a part beside a checkpoint.
    reference,
  };

  StageRecord record;
  Content content = Content::copy;
  Arrays arrays;
};

/// Writes a result, checkpoint or part, which takes its name only when it is whole and on the disk. The time taken
/// is added to `seconds_write` of the stages written from memory. Collective.
void write_run_file(const Communicator& comm, const std::string& path, const RunDescription& description,
                    const std::vector<StageEntry>& stages);

}  // namespace quinkit
