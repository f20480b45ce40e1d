#pragma once

#include <quinkit/shingling.hpp>
#include <string>
#include <string_view>

#include "core/plain_text.hpp"
#include "core/row_batch.hpp"

namespace quinkit {

/// Hashes each run of words or characters to a feature. One serves one thread.
class Shingler {
 public:
  /// `rules_version` reproduces the features of a stored index or model. Before version 3, `normalize` equated all
  /// numbers and joined words across punctuation. In version 1, text was not composed, and words ended only at white
  /// space.
  explicit Shingler(Shingling shingling, Index rules_version = 3)
      : shingling_(shingling),
        composes_(rules_version >= 2),
        normalization_{shingling.normalize_digits || rules_version < 3, rules_version >= 3} {}

  /// Replaces `features`, which are then in the text's order. Throws a RowFault for text that is not UTF-8.
  void parse(std::string_view document, std::vector<std::uint64_t>& features);
  /// The text of each of those features, as it was compared.
  std::vector<std::string> spell(std::string_view document);

 private:
  // These return whether composing may change the text.
  bool split(std::string_view document);
  /// In vectors, as far as the text is ASCII.
  bool add_words(std::string_view document);
  /// One at a time.
  bool add_characters(std::string_view document);

  Shingling shingling_;
  bool composes_;
  TextNormalization normalization_;
  std::string plain_;
  std::string composed_;
  /// A hash of each word, or each character's number.
  std::vector<std::uint64_t> units_;
  /// Their texts, if those are wanted.
  bool spells_ = false;
  std::vector<std::string> spelled_;
  std::vector<std::uint64_t> ascii_units_;
  std::string word_;
  std::string letters_;
  std::vector<std::uint32_t> edges_;
  std::vector<std::uint32_t> chosen_;
  /// Where those blocks of a document start that are not all ASCII.
  std::vector<std::uint32_t> wide_blocks_;
};

}  // namespace quinkit
