#include "io/sparse/item_separator.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/lines.hpp"

namespace quinkit {
namespace {

constexpr auto npos = std::string_view::npos;

/// A tab at the end of a line, or beside another mark, only pads.
bool is_parted_by(std::string_view line, char mark) {
  if (mark != '\t') return line.find(mark) != npos;
  line = trim(line);
  const std::size_t tab = line.find('\t');
  return tab != npos && line[tab - 1] != ',' && line[tab - 1] != '|' && line[tab - 1] != ';';
}

bool has_phrase(std::string_view text, char mark) {
  const auto is_in_item = [&](char letter) { return letter != mark && static_cast<unsigned char>(letter) > ' '; };
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  for (std::size_t at = text.find(' ', 1); at != npos && at + 1 < text.size(); at = text.find(' ', at + 1)) {
    const char before = text[at - 1];
    const char after = text[at + 1];
    if (is_in_item(before) && is_in_item(after) && !(is_digit(before) && is_digit(after))) return true;
  }
  return false;
}

}  // namespace

void SeparatorCounts::add(std::string_view text) {
  counts_[lines] += std::count(text.begin(), text.end(), '\n');
  counts_[spaces] += text.find(' ') != npos ? 1 : 0;
  for (std::size_t mark = 0; mark < marks.size(); ++mark) {
    if (text.find(marks[mark]) == npos) continue;
    bool found = false;
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view line = take_line(rest);
      if (!is_parted_by(line, marks[mark])) continue;
      ++counts_[mark];
      found = found || has_phrase(line, marks[mark]);
    }
    counts_[phrases + mark] += found ? 1 : 0;
  }
}

void SeparatorCounts::operator+=(const SeparatorCounts& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus());
}

void SeparatorCounts::sum_over_ranks(const Communicator& comm, std::vector<SeparatorCounts>& files) {
  std::vector<Index> all;
  for (const SeparatorCounts& file : files) all.insert(all.end(), file.counts_.begin(), file.counts_.end());
  comm.sum(all);
  auto next = all.begin();
  for (SeparatorCounts& file : files)
    next = std::ranges::copy_n(next, std::ssize(file.counts_), file.counts_.begin()).in;
}

bool SeparatorCounts::has_phrases(char separator) const {
  return marks.find(separator) != npos && counts_[phrases + marks.find(separator)] > 0;
}

std::optional<char> SeparatorCounts::separator(const std::string& path, bool only_commas) const {
  if (only_commas) return counts_[0] > 0 ? std::optional(',') : std::nullopt;
  constexpr std::array names{"commas", "tabs", "bars", "semicolons"};
  const auto ambiguous = [&](std::size_t mark, std::string_view other) {
    refuse("{}: has {}{}, which may separate its items or be part of them; set 'separator'", path, names[mark], other);
  };
  std::array<Index, marks.size()> parted{};
  std::copy_n(counts_.begin(), marks.size(), parted.begin());
  const auto best = static_cast<std::size_t>(std::ranges::max_element(parted) - parted.begin());
  if (parted[best] == 0) return std::nullopt;
  for (std::size_t other = 0; other < marks.size(); ++other) {
    if (other != best && 2 * parted[other] > parted[best]) ambiguous(best, fmt::format(" and {}", names[other]));
  }
  if (marks[best] == ';') ambiguous(best, "");
  if (marks[best] == '\t' && !has_phrases('\t')) return ' ';
  if (marks[best] == ',' || counts_[spaces] == 0) return marks[best];
  // The other lines are single items, or else the mark has strayed into a file of blanks.
  if (20 * parted[best] < counts_[lines]) return std::nullopt;
  if (4 * parted[best] < counts_[lines]) ambiguous(best, " in few lines");
  return marks[best];
}

}  // namespace quinkit
