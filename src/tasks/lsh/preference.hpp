#pragma once

// Which row of a group stays.

#include "io/corpus/segment.hpp"
#include "tasks/lsh/collection.hpp"

namespace quinkit::lsh {

struct Preference {
  /// "first", "last", "longest", or "highest " and a field. That is also how an index stores it.
  std::string rule = "first";

  /// What the key says if it is given, or else `inherited` if that is not empty.
  static Preference of(const Settings& stage, const std::string& inherited);

  /// Empty unless a field decides.
  std::string field() const;
  /// Whether it needs more of a row than its number.
  bool reads_rows() const { return rule != "first" && rule != "last"; }
  Digest::Priority in_documents() const;
};

/// Refuses a preference that the source cannot serve. Not collective.
void check_preference(const Settings& stage, const Preference& preference, const Source& source, Content content);

/// For a preference that reads the rows: this rank's share of their priorities. Collective.
std::vector<double> read_priorities(const SourceContext& context, const Settings& stage, const Preference& preference,
                                    const Collection& rows);

}  // namespace quinkit::lsh
