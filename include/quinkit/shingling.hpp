#pragma once

#include <quinkit/view.hpp>

namespace quinkit {

/// How a document becomes a set: each run of `length` words is one feature.
struct Shingling {
  Index length = 3;
  /// In place of words.
  bool of_characters = false;
  bool lowercase = false;
  /// Ignores letter case, accents and punctuation, which separates words.
  bool normalize = false;
  /// With `normalize`, treats all numbers as equal.
  bool normalize_digits = false;

  bool operator==(const Shingling&) const = default;
};

}  // namespace quinkit
