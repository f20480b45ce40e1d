#pragma once

// What a page can show, and how it is drawn in HTML and SVG. All text is a user's, and is escaped here. Values that
// are not finite are left out.

#include <optional>
#include <string>
#include <vector>

#include "core/partition.hpp"
#include "io/page/axis.hpp"

namespace quinkit::page {

struct Series {
  /// For `columns`, `x` has their edges and so one value more than `y`. A `band` is the area within its points.
  enum class Mark { line, dots, rings, columns, band };

  /// For the legend, which leaves out a series without one.
  std::string name;
  Mark mark = Mark::line;
  std::vector<double> x;
  std::vector<double> y;
  /// If not set, its position among the plot's series. The colours repeat after `colour_count`.
  std::optional<Index> colour;
};

inline constexpr Index colour_count = 10;
inline constexpr Index ink = -1;

struct Plot {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Series> series;
  Scale x_scale = Scale::linear;
  Scale y_scale = Scale::linear;
  /// If there are any, x is a position among them.
  std::vector<std::string> x_names;
};

struct Bar {
  std::string label;
  /// Laid end to end, each in the next colour.
  std::vector<double> parts;
  /// Beside it; the sum of the parts if empty.
  std::string text;
  Index colour = 0;
  /// Two ends, or none.
  std::vector<double> interval;
};

struct Bars {
  std::string title;
  std::vector<Bar> bars;
  std::vector<std::string> part_names;
};

struct Table {
  std::string title;
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;
  /// Takes the page's whole width.
  bool is_wide = false;
  /// Its last column is running text, which wraps, and the table does not scroll.
  bool has_text = false;
};

std::string draw(const Plot& plot);
std::string draw(const Bars& bars);
std::string draw(const Table& table);

}  // namespace quinkit::page
