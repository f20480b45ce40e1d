#include "core/shingles.hpp"

// The hashes are those of core/hash.hpp. For AVX2, xxHash sets an optimisation level that keeps g++ from inlining it,
// and such short inputs use no vectors anyway.
#define XXH_INLINE_ALL
#define XXH_VECTOR 0
#include <utf8proc.h>
#include <xxhash.h>

#include <bit>
#include <cstring>
#include <span>

#include "core/error.hpp"
#include "core/plain_text.hpp"
#include "core/simd.hpp"
#include "core/unicode.hpp"

namespace quinkit {
namespace {

/// Whether it is of a script that puts no spaces between words.
bool is_word_by_itself(std::int32_t character) {
  constexpr Range blocks[] = {
      {0x0e00, 0x10a0},    // Thai, Lao, Tibetan and Myanmar
      {0x1780, 0x1800},    // Khmer
      {0x1950, 0x1a00},    // Tai Le, New Tai Lue and Khmer symbols
      {0x1a20, 0x1ab0},    // Tai Tham
      {0x1b00, 0x1b80},    // Balinese
      {0x2e80, 0x3130},    // radicals, CJK punctuation, kana and Bopomofo
      {0x3190, 0xa4d0},    // Han and Yi
      {0xa980, 0xaa00},    // Javanese
      {0xf900, 0xfb00},    // compatibility ideographs
      {0xff01, 0xffa0},    // full-width forms and half-width kana
      {0x20000, 0x40000},  // rare Han
  };
  const auto* const block = std::ranges::find_if(blocks, [&](Range each) { return character < each.end; });
  return block != std::end(blocks) && character >= block->begin;
}

constexpr Index mask_bytes = 64;

/// Copies so many bytes, with small letters if asked. Returns a bit for each that is white space, and notes whether
/// any is not ASCII.
std::uint64_t find_blanks(const char* from, char* into, bool lowercase, bool& is_wide) {
  const Tag<std::int8_t> tag;
  std::uint64_t mask = 0;
  for (int first = 0; first < mask_bytes; first += lanes<std::int8_t>) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const std::int8_t*>(from) + first);
    const auto within = [&](std::int8_t low, std::int8_t high) {
      return hn::And(hn::Gt(bytes, hn::Set(tag, low - 1)), hn::Lt(bytes, hn::Set(tag, high + 1)));
    };
    std::uint64_t bits = 0;
    hn::StoreMaskBits(tag, hn::Or(within(0x1c, ' '), within('\t', '\r')), reinterpret_cast<std::uint8_t*>(&bits));
    mask |= bits << first;
    is_wide = is_wide || !hn::AllFalse(tag, hn::Lt(bytes, hn::Zero(tag)));
    const auto shift = hn::IfThenElseZero(within('A', 'Z'), hn::Set(tag, lowercase ? 'a' - 'A' : 0));
    hn::StoreU(hn::Add(bytes, shift), tag, reinterpret_cast<std::int8_t*>(into) + first);
  }
  return mask;
}

/// The hash branches on the length, which a processor foresees only if words of a kind come together.
template <std::uint32_t shortest, std::uint32_t longest>
[[gnu::flatten]] void hash_of_length(const char* text, const std::uint32_t* edges, std::uint32_t words,
                                     std::uint32_t* chosen, std::uint64_t* hashes) {
  std::uint32_t count = 0;
  for (std::uint32_t word = 0; word < words; ++word) {
    chosen[count] = word;
    count += edges[2 * word + 1] - edges[2 * word] - shortest <= longest - shortest ? 1 : 0;
  }
  for (const std::uint32_t word : std::span(chosen, count)) {
    const std::uint32_t length = std::clamp(edges[2 * word + 1] - edges[2 * word], shortest, longest);
    hashes[word] = XXH3_64bits(text + edges[2 * word], length);
  }
}

template <std::size_t fixed>
[[gnu::flatten]] void hash_runs(const std::uint64_t* units, std::size_t length, std::span<std::uint64_t> hashes) {
  for (std::size_t first = 0; first < hashes.size(); ++first)
    hashes[first] = XXH3_64bits(units + first, (fixed > 0 ? fixed : length) * sizeof *units);
}

}  // namespace

bool Shingler::add_characters(std::string_view document) {
  bool may_change = false;
  word_.resize(std::max(word_.size(), 2 * document.size() + 4));  // a small letter may take more bytes than its capital
  auto* const word = reinterpret_cast<std::uint8_t*>(word_.data());
  Index length = 0;
  const auto end_word = [&] {
    if (length > 0) units_.push_back(XXH3_64bits(word, length));
    if (length > 0 && spells_) spelled_.emplace_back(word_.data(), length);
    length = 0;
  };
  const auto* at = reinterpret_cast<const std::uint8_t*>(document.data());
  for (const std::uint8_t* end = at + document.size(); at < end;) {
    std::int32_t character = *at;
    if (character < 128) {
      ++at;
      if (shingling_.lowercase && character >= 'A' && character <= 'Z') character += 'a' - 'A';
    } else {
      const Index bytes = utf8proc_iterate(at, end - at, &character);
      if (bytes < 0) throw RowFault{"is not UTF-8 text; convert the file, for example with iconv"};
      at += bytes;
      may_change = may_change || (character >= 0x300 && may_combine(character));
      // By way of the capital, so that letters with two small forms, such as sigma, match.
      if (shingling_.lowercase) character = utf8proc_tolower(utf8proc_toupper(character));
    }
    if (shingling_.of_characters) {
      units_.push_back(character);
      if (spells_) spelled_.emplace_back(word_.data(), utf8proc_encode_char(character, word));
    } else if (character > ' ' && character < 128) {
      word[length++] = character;
    } else if (is_white_space(character)) {
      end_word();
    } else {
      const bool is_alone = character >= 0xe00 && composes_ && is_word_by_itself(character);
      if (is_alone) end_word();
      length += utf8proc_encode_char(character, word + length);
      if (is_alone) end_word();
    }
  }
  end_word();
  return may_change;
}

bool Shingler::add_words(std::string_view document) {
  const Index padded = round_up(std::ssize(document) + 1, mask_bytes);
  if (std::ssize(letters_) < padded) letters_.resize(padded);
  std::uint32_t count = 0;  // of the places where a word starts or ends
  std::uint64_t was_blank = 1;
  wide_blocks_.clear();
  for (Index first = 0; first < padded; first += mask_bytes) {
    const char* from = document.data() + first;
    if (first + mask_bytes == padded) {
      std::fill(std::ranges::copy(document.substr(first), &letters_[first]).out, letters_.data() + padded, ' ');
      from = &letters_[first];
    }
    bool is_wide = false;
    const std::uint64_t blanks = find_blanks(from, &letters_[first], shingling_.lowercase, is_wide);
    if (is_wide) wide_blocks_.push_back(first);
    std::uint64_t changes = blanks ^ (blanks << 1 | std::exchange(was_blank, blanks >> 63));
    if (std::ssize(edges_) < count + mask_bytes) edges_.resize(2 * (count + mask_bytes));
    std::uint32_t* edge = &edges_[count];
    count += std::popcount(changes);
    constexpr int at_once = 16;  // what is too much is overwritten, and spares a branch
    for (; changes != 0; edge += at_once) {
      for (int at = 0; at < at_once; ++at, changes &= changes - 1) edge[at] = first + std::countr_zero(changes);
    }
  }

  const std::uint32_t words = count / 2;
  units_.resize(words);
  chosen_.resize(words + 1);
  hash_of_length<1, 3>(letters_.data(), edges_.data(), words, chosen_.data(), units_.data());
  hash_of_length<4, 8>(letters_.data(), edges_.data(), words, chosen_.data(), units_.data());
  hash_of_length<9, ~0U>(letters_.data(), edges_.data(), words, chosen_.data(), units_.data());
  if (wide_blocks_.empty()) return false;

  // Words with other characters may be several, or none.
  units_.swap(ascii_units_);
  units_.clear();
  bool may_change = false;
  std::uint32_t word = 0;
  for (const std::uint32_t block : wide_blocks_) {
    const std::uint32_t first = word;
    while (word < words && edges_[2 * word + 1] <= block) ++word;
    units_.insert(units_.end(), ascii_units_.begin() + first, ascii_units_.begin() + word);
    for (; word < words && edges_[2 * word] < block + mask_bytes; ++word) {
      const std::string_view letters(&letters_[edges_[2 * word]], &letters_[edges_[2 * word + 1]]);
      if (is_ascii(letters)) {
        units_.push_back(ascii_units_[word]);
      } else {
        may_change = add_characters(letters) || may_change;
      }
    }
  }
  units_.insert(units_.end(), ascii_units_.begin() + word, ascii_units_.end());
  return may_change;
}

bool Shingler::split(std::string_view document) {
  units_.clear();
  spelled_.clear();
  const bool has_edges = !shingling_.of_characters && !spells_ && document.size() < (1U << 31);
  return has_edges ? add_words(document) : add_characters(document);
}

void Shingler::parse(std::string_view document, std::vector<std::uint64_t>& features) {
  if (shingling_.normalize) document = plain_text(document, normalization_, plain_);
  if (split(document) && composes_) {
    if (const std::string_view normal = composed(document, composed_); normal != document) split(normal);
  }
  const std::size_t length = std::min<std::size_t>(shingling_.length, units_.size());
  features.resize(length > 0 ? units_.size() - length + 1 : 0);
  // The usual lengths are hashed without the hash's own branches.
  (length == 3 ? hash_runs<3> : length == 5 ? hash_runs<5> : hash_runs<0>)(units_.data(), length, features);
}

std::vector<std::string> Shingler::spell(std::string_view document) {
  std::vector<std::uint64_t> features;
  spells_ = true;
  parse(document, features);
  spells_ = false;
  std::vector<std::string> texts(features.size());
  for (std::size_t first = 0; first < texts.size(); ++first) {
    for (const std::string& unit : std::span(spelled_).subspan(first, spelled_.size() + 1 - texts.size()))
      texts[first] += texts[first].empty() || shingling_.of_characters ? unit : " " + unit;
  }
  return texts;
}

}  // namespace quinkit
