#include "run/revisions.hpp"

namespace quinkit {
namespace {

/// By format. A format that is not listed has revision 1. CHANGELOG.md describes each correction.
const std::map<std::string, Index> reader_revisions{
    {"arff", 2},  {"files", 2},     {"gzip", 3}, {"h5ad", 3},  {"hdf5", 2},
    {"jsonl", 2}, {"normalize", 3}, {"sets", 2}, {"table", 3}, {"text", 2},
};

}  // namespace

TextMap get_current_revisions(const TaskKind& kind, const StageInputs& inputs) {
  TextMap revisions{{"task " + kind.name, std::to_string(kind.revision)}};
  for (const std::string& reader : inputs.readers) {
    const auto entry = reader_revisions.find(reader);
    revisions["reader " + reader] = std::to_string(entry != reader_revisions.end() ? entry->second : 1);
  }
  return revisions;
}

std::string describe_outdated_revision(const StageRecord& stored, const TextMap& current) {
  for (const auto& [name, revision] : current) {
    // Format versions 1 and 2 stored no revisions. Those of their releases equal the format version, or are lower.
    const Index stored_revision =
        stored.revisions.contains(name) ? std::stoll(stored.revisions.at(name)) : stored.version;
    if (stored_revision < std::stoll(revision))
      return fmt::format("the {} has been corrected (revision {}, now {})", name, stored_revision, revision);
  }
  return "";
}

}  // namespace quinkit
