#include "config/scalars.hpp"

#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>
#include <map>

#include "core/text.hpp"

namespace quinkit {
namespace {

std::string bare_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::string bare(text);
  if (!bare.starts_with('_')) std::erase(bare, '_');
  return bare;
}

std::optional<double> parse_clock(std::string_view text) {
  const std::vector<std::string> days_and_time = split(text, '-');
  const std::vector<std::string> fields = split(days_and_time.back(), ':');
  if (days_and_time.size() > 2 || fields.size() > 3) return std::nullopt;
  const bool has_days = days_and_time.size() == 2;
  const std::optional<Index> days = has_days ? parse_integer(days_and_time.front()) : 0;
  if (!days) return std::nullopt;
  double seconds = static_cast<double>(*days) * 86400;
  double unit = has_days || fields.size() == 3 ? 3600 : 60;
  for (const std::string& field : fields) {
    const std::optional<double> value = parse_real(field);
    if (!value) return std::nullopt;
    seconds += *value * unit;
    unit /= 60;
  }
  return seconds;
}

std::optional<double> parse_units(std::string_view text) {
  static const std::map<std::string, double> units{{"ms", 0.001}, {"s", 1},    {"sec", 1},  {"m", 60},
                                                   {"min", 60},   {"h", 3600}, {"d", 86400}};
  constexpr std::string_view digits = "0123456789.";
  double seconds = 0;
  while (!text.empty()) {
    const std::size_t unit_start = std::min(text.find_first_not_of(digits), text.size());
    const std::size_t unit_end = std::min(text.find_first_of(digits, unit_start), text.size());
    const std::optional<double> value = parse_real(text.substr(0, unit_start));
    const auto unit = units.find(lowercase(trim(text.substr(unit_start, unit_end - unit_start))));
    if (!value || unit == units.end()) return std::nullopt;
    seconds += *value * unit->second;
    text.remove_prefix(unit_end);
  }
  return seconds;
}

}  // namespace

std::optional<double> parse_real(std::string_view text) {
  const std::string bare = bare_number(text);
  const char* end = bare.data() + bare.size();
  double value = 0;
  const auto [stop, error] = fast_float::from_chars(bare.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<Index> parse_integer(std::string_view text) {
  const std::string bare = bare_number(text);
  const char* end = bare.data() + bare.size();
  Index value = 0;
  if (const auto [stop, error] = std::from_chars(bare.data(), end, value); error == std::errc() && stop == end) {
    return value;
  }
  const std::optional<double> real = parse_real(text);
  if (!real || *real != std::floor(*real) || std::abs(*real) >= 0x1p63) return std::nullopt;
  return static_cast<Index>(*real);
}

std::optional<bool> parse_truth(std::string_view text) {
  const std::string word = lowercase(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::optional<double> parse_duration(std::string_view text) {
  if (text.empty() || text.starts_with('-')) return std::nullopt;
  if (const std::optional<double> seconds = parse_real(text)) return seconds;
  return text.find_first_of(":-") != std::string_view::npos ? parse_clock(text) : parse_units(text);
}

std::optional<Index> parse_size(std::string_view text) {
  const std::size_t unit_start = std::min(text.find_first_not_of("0123456789._"), text.size());
  const std::optional<double> number = parse_real(text.substr(0, unit_start));
  const std::string unit = lowercase(trim(text.substr(unit_start)));
  const std::size_t power = std::string_view("bkmgt").find(unit[0]);
  if (!number || power == std::string_view::npos) return std::nullopt;
  const std::string rest = unit.substr(1);
  if (!rest.empty() && (power == 0 || (rest != "b" && rest != "ib"))) return std::nullopt;
  const double bytes = *number * std::pow(rest == "b" ? 1000 : 1024, power);
  return bytes >= 1 && bytes < 1e18 ? std::optional(static_cast<Index>(bytes)) : std::nullopt;
}

}  // namespace quinkit
