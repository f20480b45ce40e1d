#pragma once

#include <string>
#include <vector>

#include "config/node.hpp"
#include "core/partition.hpp"

namespace quinkit {

/// The combinations of a config's `sweep`, the first key changing slowest.
class Sweep {
 public:
  static constexpr Index most_cases = 10'000;

  Sweep() = default;
  /// `root` is the rest of the config.
  Sweep(const Node& written, const Node& root);

  /// Without keys, the config is no sweep.
  bool empty() const { return keys_.children.empty(); }
  Index cases() const { return cases_; }
  /// A map from each dotted path to its list of values.
  const Node& keys() const { return keys_; }

  void apply(Index number, Node& root) const;
  /// A case's value for each key, as one line of YAML.
  std::vector<std::string> values(Index number) const;
  /// "case 3 (k = 5, seed = 1)"
  std::string describe(Index number) const;

 private:
  void add(const Node& written, const std::string& prefix);
  std::vector<Node> chosen(Index number) const;

  Node keys_{.form = Node::Form::map, .name = "sweep"};
  Index cases_ = 1;
};

/// out/digits.3.h5 for out/digits.h5.
std::string case_path(const std::string& output, Index number);
/// out/digits.sweep.csv for the same.
std::string comparison_path(const std::string& output);

/// Each dotted path or result's name without the leading parts that it needs not to be told from the others.
std::vector<std::string> short_names(const std::vector<std::string>& paths);

}  // namespace quinkit
