#include "cli/show.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/rewrite/value.hpp"
#include "io/store/run_file.hpp"
#include "run/comparison.hpp"
#include "run/results.hpp"

namespace quinkit {
namespace {

std::string preview(const Array& array, Index position) {
  if (array.element().is_text()) return in_quotes(array.text(position));
  if (array.element().kind != Element::Kind::real) return format_number(array, position);
  return with_real(array.element(), [&](auto zero) { return format_real(array.data<decltype(zero)>()[position], 7); });
}

/// A scalar's value, or an array's type and shape and, if it has one axis, its first values.
std::string describe(const StoredArray& stored) {
  if (stored.shape().empty()) return preview(stored.read_whole(), 0);
  std::string text = stored.element().name() + " " + format_shape(stored.shape());
  if (stored.shape().size() > 1 || stored.total_rows() == 0) return text;
  const Array first = stored.read({0, std::min<Index>(stored.total_rows(), 10)});
  text.resize(std::max<std::size_t>(text.size(), 18), ' ');
  Index shown = 0;
  while (shown < first.rows().size() && text.size() < 56) text += " " + preview(first, shown++);
  return shown < stored.total_rows() ? text + " ..." : text;
}

void print_answer(const StageRecord& record) {
  fmt::print("{} ({}): {}{}\n", record.name, record.provenance.settings.at("task"),
             record.finished ? "" : "unfinished, at ", record.summary);
  const std::size_t shown = std::min<std::size_t>(record.details.size(), 12);
  for (std::size_t at = 0; at < shown; ++at) fmt::print("  {}\n", record.details[at]);
  if (shown < record.details.size()) fmt::print("  'quinkit report' shows {} more\n", record.details.size() - shown);
}

void print_results(const StageRecord& record) {
  const StoredStage stage(record);
  std::vector<std::string> names = stage.names();
  std::erase_if(names, is_internal);
  std::size_t width = 20;
  for (const std::string& name : names) width = std::max(width, name.size());
  for (const std::string& name : names)
    stage.with_array(name,
                     [&](const StoredArray& stored) { fmt::print("  {:<{}} {}\n", name, width, describe(stored)); });
  fmt::print("  read {}, compute {}, write {}{}\n", format_seconds(record.seconds_read),
             format_seconds(record.seconds_compute), format_seconds(record.seconds_write),
             record.traffic.messages > 0 ? "; " + describe_traffic(record.traffic) : "");
}

}  // namespace

void print_comparison(const Comparison& comparison) {
  const std::vector<std::vector<std::string>> lines = comparison.brief(8);
  const std::vector<Comparison::Favourite> favourites = comparison.favourites();
  std::vector<std::size_t> widths(lines.front().size());
  for (const std::vector<std::string>& cells : lines) {
    for (std::size_t at = 0; at < cells.size(); ++at) widths[at] = std::max(widths[at], cells[at].size());
  }
  for (const std::vector<std::string>& cells : lines) {
    for (std::size_t at = 0; at < cells.size(); ++at) fmt::print("{:>{}}", cells[at], widths[at] + (at > 0 ? 2 : 0));
    const auto is_of_line = [&](const Comparison::Favourite& each) { return cells[each.key] == each.value; };
    fmt::print("{}\n", std::ranges::any_of(favourites, is_of_line) ? "  *" : "");
  }
  for (const Comparison::Favourite& each : favourites) fmt::print("* {}\n", each.describe(comparison));
}

void print_summary(const std::string& path, bool lists_results) {
  if (is_comparison(path)) return print_comparison(Comparison::load(path));
  const std::vector<StageRecord> records = read_records(path);
  for (const StageRecord& record : records) {
    print_answer(record);
    if (lists_results) print_results(record);
  }
  const auto is_in_result = [&](const StageRecord& record) { return record.finished && record.file == path; };
  fmt::print("{}: {}\n", !records.empty() && std::ranges::all_of(records, is_in_result) ? "Result" : "Checkpoint",
             display_path(path));
}

}  // namespace quinkit
