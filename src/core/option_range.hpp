#pragma once

#include <cmath>
#include <optional>

#include "core/error.hpp"

namespace quinkit {

/// The values that a solver's option may have. A config's key of the same name is declared from it.
struct OptionRange {
  const char* name;
  double minimum = -HUGE_VAL;
  double maximum = HUGE_VAL;

  template <class Number>
  void check(Number number) const {
    const auto value = static_cast<double>(number);
    if (std::isfinite(value) && value >= minimum && value <= maximum) return;
    const std::string wanted = maximum < HUGE_VAL    ? fmt::format("from {:g} to {:g}", minimum, maximum)
                               : minimum > -HUGE_VAL ? fmt::format("at least {:g}", minimum)
                                                     : "finite";
    throw OptionError(name, fmt::format("must be {}, not {}", wanted, number));
  }

  template <class Number>
  void check(const std::optional<Number>& number) const {
    if (number) check(*number);
  }
};

}  // namespace quinkit
