#pragma once

#include <map>

#include "core/communicator.hpp"
#include "io/store/stage_record.hpp"

namespace quinkit {

/// The finished stages of a sweep's cases, which other cases may borrow. Only rank 0 holds the list.
class StageCache {
 public:
  /// The same for stages that differ at most in what their inputs now hold.
  static std::string label_of(const std::string& stage, const Provenance& provenance);

  /// Lists what a case's files now hold. A file that is absent or damaged offers nothing.
  void update(const Communicator& comm, const std::string& output);
  /// The files of the first few stages with this label. Collective.
  std::vector<std::string> find(const Communicator& comm, const std::string& label) const;

 private:
  /// By when their inputs last changed, the newest first, as older ones may come from other contents.
  using Files = std::multimap<Index, std::string, std::greater<>>;

  std::map<std::string, Files> by_label_;
  std::map<std::string, std::vector<std::pair<Files*, Files::iterator>>> by_output_;
};

}  // namespace quinkit
