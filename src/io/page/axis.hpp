#pragma once

#include <string>
#include <vector>

namespace quinkit::page {

enum class Scale {
  linear,
  from_zero,
  /// If all values are above zero and they span two powers of ten; otherwise linear.
  logarithmic_if_wide,
};

/// Lays finite values out along one side of a plot.
class Axis {
 public:
  struct Tick {
    double value;
    std::string label;
  };

  /// With `names`, the values are positions among those.
  Axis(const std::vector<double>& values, Scale scale, const std::vector<std::string>& names = {});

  /// From 0 at the low end to 1 at the high one.
  double place(double value) const;
  const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  void mark_round_numbers(bool whole_only);

  bool is_logarithmic_ = false;
  /// Of the logarithms, if it is logarithmic.
  double low_ = 0;
  double high_ = 1;
  std::vector<Tick> ticks_;
};

}  // namespace quinkit::page
