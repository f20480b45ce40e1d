#pragma once

#include <any>
#include <map>

#include "config/yaml.hpp"
#include "io/source/source.hpp"

namespace quinkit {

/// What a stage has read, for when it is run again with other settings. It holds one version of each source, so a
/// source whose own keys change is read each time.
class SourceCache {
 public:
  struct Entry {
    std::string version;
    std::any value;
  };

  Entry& entry_for(const Settings& source) { return entries_[source.path_of("columns")]; }  // which an alias changes

 private:
  std::map<std::string, Entry> entries_;
};

/// Gives what `read` does, from the context's cache if it has one. `how` tells requests for one source apart, and
/// `unshare` copies the arrays that a task may change. Collective.
template <class Value, class Read, class Unshare>
Value read_once(const SourceContext& context, const Settings& source, const std::string& how, const Read& read,
                const Unshare& unshare) {
  if (context.cache == nullptr) return read();
  SourceCache::Entry& entry = context.cache->entry_for(source);
  if (const std::string version = how + "\n" + to_yaml(source.node()); entry.version != version) {
    entry = {};
    entry = {version, read()};
  }
  auto value = std::any_cast<Value>(entry.value);
  context.comm.together([&] { unshare(value); });
  return value;
}

}  // namespace quinkit
