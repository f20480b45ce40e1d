#include "io/table/decimal_survey.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/threads.hpp"

namespace quinkit {
namespace {

constexpr std::size_t place_of(DecimalMark mark) { return static_cast<std::size_t>(mark); }
constexpr std::size_t unknown = place_of(DecimalMark::unknown);
constexpr std::size_t point = place_of(DecimalMark::point);
constexpr std::size_t comma = place_of(DecimalMark::comma);

[[noreturn]] void refuse_ambiguous(const std::string& sighting, const std::string& reason) {
  refuse("{} may have a decimal mark or a thousands separator{}; set 'decimal' to comma or point", sighting, reason);
}

}  // namespace

DecimalSurvey::DecimalSurvey(const Communicator& comm, const std::vector<const TableLayout*>& layouts,
                             DecimalMark precedent)
    : comm_(comm), precedent_(precedent), seen_(thread_count()) {
  for (const TableLayout* layout : layouts) {
    ++starts_[place_of(layout->numbers.mark)];
    ++groups_[place_of(layout->mark_by_groups)];
    has_semicolons_ = has_semicolons_ || layout->numbers.prefers_comma;
  }
  comm.sum(starts_);
  comm.sum(groups_);
  has_semicolons_ = comm.any(has_semicolons_);
  is_open_ = starts_[unknown] > 0 || (starts_[point] > 0 && starts_[comma] > 0);
}

DecimalSurvey::Clue DecimalSurvey::clue_of(Spelling spelling, NumberStyle style) {
  if (spelling.kind != Spelling::Kind::either) return spelling.mark == DecimalMark::point ? shows_point : shows_comma;
  if (style.mark == DecimalMark::unknown && spelling.mark == DecimalMark::comma && !style.prefers_comma) return unread;
  const DecimalMark used = style.mark != DecimalMark::unknown ? style.mark : spelling.mark;
  return used == DecimalMark::point ? read_with_point : read_with_comma;
}

std::string DecimalSurvey::describe(const std::string& place, std::string_view number) {
  return place + ": " + in_quotes(number);
}

std::string DecimalSurvey::first_sighting(Clue clue) const {
  const auto& mine = *std::ranges::min_element(seen_, {}, [&](const auto& sightings) { return sightings[clue].row; });
  const std::vector<std::string> all = comm_.gather_all(std::vector(mine[clue].text.empty() ? 0 : 1, mine[clue].text));
  return all.empty() ? "" : all.front();
}

DecimalSurvey::Verdict DecimalSurvey::settle() const {
  if (!is_open_) return {starts_[point] > 0 ? DecimalMark::point : DecimalMark::comma};
  std::array<std::string, clue_count> first;
  for (int clue = 0; clue < clue_count; ++clue) first[clue] = first_sighting(static_cast<Clue>(clue));
  const auto has = [&](Clue clue) { return !first[clue].empty(); };
  const bool has_point = has(shows_point) || starts_[point] > 0;
  const bool has_comma = has(shows_comma) || starts_[comma] > 0;
  const std::string& doubtful = first[has(unread) ? unread : has(read_with_point) ? read_with_point : read_with_comma];
  if (has_point && has_comma) {
    if (doubtful.empty()) return {};
    const auto example = [&](Clue clue) { return has(clue) ? " (" + first[clue] + ")" : ""; };
    refuse_ambiguous(doubtful, fmt::format(", since the source has both decimal points{} and decimal commas{}",
                                           example(shows_point), example(shows_comma)));
  }
  DecimalMark mark = has_point ? DecimalMark::point : has_comma ? DecimalMark::comma : precedent_;
  if (mark == DecimalMark::unknown && !doubtful.empty()) {
    const bool is_point = has(read_with_point);
    if (has(unread) || (is_point && has(read_with_comma)) || groups_[is_point ? comma : point] > 0)
      refuse_ambiguous(doubtful, "");
    if (is_point && has_semicolons_)
      comm_.warn(doubtful + " is read with a decimal point; if the point groups thousands, set 'decimal: comma'");
    mark = is_point ? DecimalMark::point : DecimalMark::comma;
  }
  return {mark, has(unread) || has(mark == DecimalMark::point ? read_with_comma : read_with_point)};
}

}  // namespace quinkit
