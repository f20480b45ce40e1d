#include "io/page/axis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/partition.hpp"
#include "core/text.hpp"

namespace quinkit::page {
namespace {

constexpr double farthest = 1e300;  // so that no difference overflows

/// 1, 2 or 5 times a power of ten, which cuts `span` into at most six parts.
double round_step(double span) {
  const double power = std::pow(10, std::floor(std::log10(span / 6)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power * 6 >= span) return factor * power;
  }
  return 10 * power;
}

/// With the digits that tell it from the next tick.
std::string tick_label(double value, double step, double largest) {
  const auto order = [](double number) { return static_cast<int>(std::floor(std::log10(number * 1.000001))); };
  if (value == 0) return "0";
  if (largest < 1e6 && step >= 1e-4) return fmt::format("{:.{}f}", value, std::max(0, -order(step)));
  return fmt::format("{:.{}g}", value, order(largest) - order(step) + 1);
}

}  // namespace

Axis::Axis(const std::vector<double>& values, Scale scale, const std::vector<std::string>& names) {
  if (!names.empty()) {
    low_ = -0.5;
    high_ = static_cast<double>(names.size()) - 0.5;
    const Index stride = divide_up(std::ssize(names), 8);
    const Index letters = 56 / divide_up(std::ssize(names), stride);
    for (Index at = 0; at < std::ssize(names); at += stride)
      ticks_.push_back({static_cast<double>(at), shortened(names[at], letters)});
    return;
  }
  if (!values.empty()) {
    low_ = std::clamp(std::ranges::min(values), -farthest, farthest);
    high_ = std::clamp(std::ranges::max(values), -farthest, farthest);
  }
  is_logarithmic_ = scale == Scale::logarithmic_if_wide && low_ > 0 && high_ >= 100 * low_;
  if (is_logarithmic_) {
    low_ = std::log10(low_);
    high_ = std::log10(high_);
  } else if (scale == Scale::from_zero) {
    low_ = std::min(low_, 0.0);
    high_ = std::max(high_, 0.0);
  }
  const double size = std::max(std::abs(low_), std::abs(high_));
  double margin = (high_ - low_) / 25;
  if (margin <= 1e-12 * size || margin < 1 / farthest) margin = size > 1e-280 ? size / 10 : 1;
  if (scale != Scale::from_zero || low_ < 0) low_ -= margin;
  high_ += margin;
  mark_round_numbers(is_logarithmic_ ||
                     std::ranges::all_of(values, [](double value) { return value == std::round(value); }));
}

void Axis::mark_round_numbers(bool whole_only) {
  const double step = std::max(round_step(high_ - low_), whole_only ? 1.0 : 0.0);
  for (auto count = static_cast<Index>(std::ceil(low_ / step)); static_cast<double>(count) * step <= high_; ++count) {
    const double value = static_cast<double>(count) * step;
    if (is_logarithmic_) {
      ticks_.push_back({std::pow(10, value), fmt::format("{:.1g}", std::pow(10, value))});
      if (value >= 0 && value <= 4) ticks_.back().label = fmt::format("{:.0f}", ticks_.back().value);
    } else {
      ticks_.push_back({value, tick_label(value, step, std::max(-low_, high_))});
    }
  }
}

double Axis::place(double value) const {
  return std::clamp(((is_logarithmic_ ? std::log10(value) : value) - low_) / (high_ - low_), 0.0, 1.0);
}

}  // namespace quinkit::page
