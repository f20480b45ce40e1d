#include "io/events/timestamp.hpp"

#include <array>
#include <chrono>
#include <cmath>

#include "core/text.hpp"
#include "core/unicode.hpp"

namespace quinkit {
namespace {

constexpr const char* not_a_time = "is not a date and time; write it as 2024-03-01 14:30:00+01:00";

struct Number {
  Index value = 0;
  int digits = 0;
  /// It was a month's name.
  bool is_month = false;
};

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(trim(text)) {}

  bool at_end() const { return rest_.empty(); }
  bool is_at(char letter) const { return rest_.starts_with(letter); }
  /// Returns the letter that it took, or 0.
  char take_one_of(std::string_view letters) {
    if (at_end() || !std::ranges::contains(letters, rest_.front())) return 0;
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }
  /// Returns the first letter that it passed over, or 0.
  char skip(std::string_view letters) {
    const char first = take_one_of(letters);
    while (take_one_of(letters) != 0) continue;
    return first;
  }
  Number take_number(int most_digits) {
    Number number;
    for (; number.digits < most_digits && !at_end() && rest_.front() >= '0' && rest_.front() <= '9';
         rest_.remove_prefix(1), ++number.digits)
      number.value = 10 * number.value + (rest_.front() - '0');
    return number;
  }
  Index take_nanoseconds() {
    Number fraction = take_number(9);
    for (; fraction.digits < 9; ++fraction.digits) fraction.value *= 10;
    skip("0123456789");
    return fraction.value;
  }
  /// In lower case.
  std::string take_word() {
    std::size_t length = 0;
    while (length < rest_.size() && (rest_[length] | 0x20) >= 'a' && (rest_[length] | 0x20) <= 'z') ++length;
    std::string word = lowercase(rest_.substr(0, length));
    rest_.remove_prefix(length);
    return word;
  }

  /// Passes over the next word if `is_wanted` takes it, in lower case.
  template <class IsWanted>
  bool skip_word_if(const IsWanted& is_wanted) {
    Scanner ahead = *this;
    const bool is_next = is_wanted(ahead.take_word());
    if (is_next) *this = ahead;
    return is_next;
  }

  /// Takes four digits after a blank off the end.
  Number take_last_year() {
    if (rest_.size() < 5 || rest_[rest_.size() - 5] != ' ') return {};
    const Number year = Scanner(rest_.substr(rest_.size() - 4)).take_number(4);
    if (year.digits < 4) return {};
    rest_ = trim(rest_.substr(0, rest_.size() - 4));
    return year;
  }

 private:
  std::string_view rest_;
};

bool is_weekday(const std::string& word) {
  static constexpr std::array<std::string_view, 7> days{"monday", "tuesday",  "wednesday", "thursday",
                                                        "friday", "saturday", "sunday"};
  return word.size() >= 3 && std::ranges::any_of(days, [&](std::string_view day) { return day.starts_with(word); });
}

bool is_ordinal_ending(const std::string& word) { return word == "st" || word == "nd" || word == "rd" || word == "th"; }

Number take_date_part(Scanner& scanner) {
  static constexpr std::array<std::string_view, 12> months{"january",   "february", "march",    "april",
                                                           "may",       "june",     "july",     "august",
                                                           "september", "october",  "november", "december"};
  if (const Number number = scanner.take_number(8); number.digits > 0) {
    if (number.digits <= 2 && !scanner.is_at('-')) scanner.skip_word_if(is_ordinal_ending);
    return number;
  }
  const std::string word = scanner.take_word();
  for (int month = 0; word.size() >= 3 && month < 12; ++month) {
    if (months[month].starts_with(word)) return {month + 1, 2, true};
  }
  return {};
}

/// The time of day in UTC, which may lie outside the day. Sets `problem` if there is none.
Instant take_clock(Scanner& scanner, const char*& problem) {
  if (scanner.at_end()) return {};
  scanner.skip("Tt ,_:");
  if (scanner.is_at('a') && scanner.skip_word_if([](const std::string& word) { return word == "at"; }))
    scanner.skip(" ");
  Number hour = scanner.take_number(2);
  scanner.take_one_of(":.");
  const Number minute = scanner.take_number(2);
  scanner.take_one_of(":.");
  const Number second = scanner.take_number(2);
  const Index nanoseconds = second.digits > 0 && scanner.take_one_of(".,:") != 0 ? scanner.take_nanoseconds() : 0;
  scanner.skip(" ");
  std::string word = scanner.take_word();
  if ((word == "am" || word == "pm") && hour.value <= 12) {
    hour.value = hour.value % 12 + (word == "pm" ? 12 : 0);
    scanner.skip(" ");
    word = scanner.take_word();
  }
  Index offset = 0;
  if (const char sign = scanner.take_one_of("+-"); sign != 0) {
    const Number hours = scanner.take_number(2);
    scanner.take_one_of(":");
    const Number minutes = scanner.take_number(2);
    if (hours.digits == 0 || hours.value > 18 || minutes.value > 59) problem = not_a_time;
    offset = (sign == '-' ? -60 : 60) * (60 * hours.value + minutes.value);
  }
  const Index seconds = 3600 * hour.value + 60 * minute.value + second.value;
  if (!word.empty() && word != "z" && word != "utc" && word != "gmt")
    problem = "has a time zone's name, which may stand for several; write an offset such as +01:00";
  if (hour.digits == 0 || minute.digits < 2 || minute.value > 59 || second.value > 60 || seconds > 86400 ||
      !scanner.at_end())
    problem = not_a_time;
  return {seconds - offset, nanoseconds};
}

std::optional<Instant> instant_of(Number year, Number month, Number day, Instant clock) {
  if (year.digits == 2) year.value += year.value < 69 ? 2000 : 1900;
  if (year.is_month || day.is_month || (year.digits != 2 && year.digits != 4) || month.value > 12 || day.value > 31)
    return std::nullopt;
  const std::chrono::year_month_day date =
      std::chrono::year(static_cast<int>(year.value)) / static_cast<int>(month.value) / static_cast<int>(day.value);
  if (!date.ok()) return std::nullopt;
  return Instant{86400 * Index{std::chrono::sys_days(date).time_since_epoch().count()} + clock.seconds,
                 clock.nanoseconds};
}

ParsedTime parse_count(Scanner scanner, TimeFormat format) {
  const Number whole = scanner.take_number(15);
  const Index fraction = scanner.take_one_of(".,") != 0 ? scanner.take_nanoseconds() : 0;
  if (whole.digits == 0 || !scanner.at_end()) return {.problem = "is not a number, as 'time_format' says; mend it"};
  if (format == TimeFormat::spreadsheet) {
    constexpr Index days_until_1970 = 25569;
    constexpr Index last_day = 2'958'465;  // the end of 9999
    if (whole.value > last_day)
      return {.problem = "is too large for a spreadsheet's day; mend it, or set 'time_format'"};
    const Index milliseconds = std::llround(static_cast<double>(fraction) * 0.0864);  // all that a spreadsheet keeps
    const Instant time{86400 * (whole.value - days_until_1970) + milliseconds / 1000, milliseconds % 1000 * 1'000'000};
    return {time, time};
  }
  const Instant instant = format == TimeFormat::seconds
                              ? Instant{whole.value, fraction}
                              : Instant{whole.value / 1000, whole.value % 1000 * 1'000'000 + fraction / 1000};
  return {instant, instant};
}

}  // namespace

ParsedTime parse_time(std::string_view text, TimeFormat format) {
  const bool has_odd_spaces = text.contains('\xe2') || text.contains('\xc2');
  const std::string plain = has_odd_spaces ? with_plain_spaces(text) : "";
  if (has_odd_spaces) text = plain;
  Scanner scanner(text);
  if (scanner.at_end()) return {.problem = "is missing; mend it, or remove the event"};
  if (format >= TimeFormat::seconds) return parse_count(scanner, format);
  if (scanner.skip_word_if(is_weekday)) scanner.skip("., ");
  Number first = take_date_part(scanner);
  Number second{first.value / 100 % 100, 2};
  Number third{first.value % 100, 2};
  char separator = 0;
  if (first.digits == 8 && (format == TimeFormat::ymd || text.find_first_of("Tt :") != std::string_view::npos)) {
    first = {first.value / 10000, 4};
  } else if (first.digits == 5) {
    return {.problem = "may be a spreadsheet's count of days; if so set 'time_format: spreadsheet', or else seconds"};
  } else if (first.digits > 4) {
    return {.problem = "is a plain number, whose unit is unknown; set 'time_format' to seconds, milliseconds or ymd"};
  } else {
    separator = scanner.skip("-/., ");
    second = take_date_part(scanner);
    const bool is_apart = scanner.skip("-/., ") == ' ';
    const Scanner before_third = scanner;
    third = scanner.take_number(4);
    if (third.digits <= 2 && first.digits < 4 && is_apart && scanner.is_at(':')) {  // "May 17 09:15:00 2022"
      scanner = before_third;
      third = scanner.take_last_year();
      if (third.digits == 0) return {.problem = "has no year; write it as 2024-03-01 14:30:00+01:00"};
    }
  }
  const char* problem = nullptr;
  const Instant clock = take_clock(scanner, problem);
  if (problem != nullptr || third.digits == 0) return {.problem = third.digits > 0 ? problem : not_a_time};

  const bool year_first = first.digits == 4 || (format == TimeFormat::ymd && third.digits <= 2);
  const bool has_month_name = first.is_month || second.is_month;
  if (format == TimeFormat::unknown && !year_first && third.digits <= 2 && !first.is_month)
    return {
        .problem =
            "has a year of two digits, so the order of its parts is ambiguous; set 'time_format' to dmy, mdy or ymd"};
  ParsedTime time{instant_of(third, second, first, clock), instant_of(third, first, second, clock)};
  if (year_first) {
    time.day_first = time.month_first = instant_of(first, second, third, clock);
  } else if (has_month_name ? first.is_month : format == TimeFormat::mdy) {
    time.day_first = time.month_first;
  } else if (has_month_name || format == TimeFormat::dmy ||
             separator == '.') {  // nobody writes months first with points
    time.month_first = time.day_first;
  }
  if (!time.day_first && !time.month_first) time.problem = "is no day of the calendar; mend it, or set 'time_format'";
  return time;
}

}  // namespace quinkit
