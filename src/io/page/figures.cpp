#include "io/page/figures.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "io/page/markup.hpp"

namespace quinkit::page {
namespace {

using Mark = Series::Mark;

constexpr double width = 480;
constexpr double letter_width = 6.6;

std::string colour_class(Index colour) { return colour == ink ? "ink" : fmt::format("c{}", colour % colour_count); }

std::string legend_entry(const std::string& name, Index colour) {
  return name.empty() ? ""
                      : fmt::format(R"(<span><i class="{}"></i>{}</span>)", colour_class(colour), escaped(name, 40));
}

std::string framed(const std::string& title, const std::string& legend, double height, const std::string& shapes) {
  return fmt::format(R"(<figure><figcaption>{0}</figcaption><div class="legend">{1}</div>)"
                     R"(<svg viewBox="0 0 {2} {3}" role="img" aria-label="{0}">{4}</svg></figure>)"
                     "\n",
                     escaped(title), legend, width, height, shapes);
}

std::string text_at(double x, double y, const char* anchor, const std::string& text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor, escaped(text, 70));
}

std::string path(const std::string& classes, const std::string& moves) {
  return fmt::format(R"(<path class="{}" d="{}"/>)", classes, moves);
}

std::string box(double left, double right, double top, double bottom) {
  return fmt::format("M{:.1f} {:.1f}H{:.1f}V{:.1f}H{:.1f}Z", left, top, right, bottom, left);
}

std::vector<double> finite_values(const Plot& plot, std::vector<double> Series::* side) {
  std::vector<double> values;
  for (const Series& series : plot.series)
    std::ranges::copy_if(series.*side, std::back_inserter(values), [](double value) { return std::isfinite(value); });
  return values;
}

class Canvas {
 public:
  static constexpr double height = 300;

  explicit Canvas(const Plot& plot)
      : x_(finite_values(plot, &Series::x), plot.x_scale, plot.x_names),
        y_(finite_values(plot, &Series::y), plot.y_scale) {
    for (const Axis::Tick& tick : y_.ticks())
      left_ = std::max(left_, 28 + letter_width * static_cast<double>(tick.label.size()));
  }

  std::string frame(const Plot& plot) const {
    std::string lines;
    std::string labels;
    for (const Axis::Tick& tick : y_.ticks()) {
      lines += fmt::format("M{:.1f} {:.1f}H{}", left_, y(tick.value), right);
      labels += text_at(left_ - 6, y(tick.value) + 4, "end", tick.label);
    }
    for (const Axis::Tick& tick : x_.ticks()) {
      lines += fmt::format("M{:.1f} {}v5", x(tick.value), bottom);
      labels += text_at(x(tick.value), bottom + 18, "middle", tick.label);
    }
    return path("grid", lines + box(left_, right, top, bottom)) + labels +
           text_at((left_ + right) / 2, height - 6, "middle", plot.x_label) + R"svg(<g transform="rotate(-90)">)svg" +
           text_at(-(top + bottom) / 2, 12, "middle", plot.y_label) + "</g>";
  }

  std::string marks(const Series& series, Index colour) const {
    std::string line;
    std::string dots;
    std::string columns;
    for (std::size_t at = 0; at < series.y.size(); ++at) {
      if (!std::isfinite(series.x[at]) || !std::isfinite(series.y[at])) continue;
      const std::string point = fmt::format("{:.1f} {:.1f}", x(series.x[at]), y(series.y[at]));
      line += (line.empty() ? "M" : "L") + point;
      dots += "M" + point + "h0";
      if (series.mark == Mark::columns) columns += box(x(series.x[at]), x(series.x[at + 1]), y(series.y[at]), y(0));
    }
    const std::string tint = " " + colour_class(colour);
    if (series.mark == Mark::columns) return path("area" + tint, columns);
    if (series.mark == Mark::band) return path("band" + tint, line);
    if (series.mark == Mark::dots) return path("dots" + tint, dots);
    if (series.mark == Mark::rings) return path("rings" + tint, dots) + path("holes", dots);
    return path("line" + tint, line) + (series.y.size() <= 30 ? path("knots" + tint, dots) : "");
  }

 private:
  static constexpr double top = 6;
  static constexpr double right = width - 14;
  static constexpr double bottom = height - 42;

  double x(double value) const { return left_ + x_.place(value) * (right - left_); }
  double y(double value) const { return bottom - y_.place(value) * (bottom - top); }

  Axis x_;
  Axis y_;
  double left_ = 44;
};

double length_of(const Bar& bar) { return std::accumulate(bar.parts.begin(), bar.parts.end(), 0.0); }

std::string cells(const std::vector<std::string>& texts, const char* tag) {
  std::string html = "<tr>";
  for (const std::string& text : texts) html += fmt::format("<{0}>{1}</{0}>", tag, escaped(text, 300));
  return html + "</tr>\n";
}

}  // namespace

std::string draw(const Plot& plot) {
  const Canvas canvas(plot);
  std::string legend;
  std::string shapes = canvas.frame(plot);
  for (Index at = 0; at < std::ssize(plot.series); ++at) {
    const Series& series = plot.series[at];
    legend += legend_entry(series.name, series.colour.value_or(at));
    shapes += canvas.marks(series, series.colour.value_or(at));
  }
  return framed(plot.title, legend, Canvas::height, shapes);
}

std::string draw(const Bars& bars) {
  constexpr double pitch = 24;
  constexpr std::size_t longest_label = 22;
  std::vector<double> ends;
  std::size_t letters = 1;
  for (const Bar& bar : bars.bars) {
    ends.push_back(length_of(bar));
    ends.insert(ends.end(), bar.interval.begin(), bar.interval.end());
    letters = std::clamp(bar.label.size(), letters, longest_label + 3);
  }
  std::erase_if(ends, [](double value) { return !std::isfinite(value); });
  const Axis axis(ends, Scale::from_zero);
  const double left = 14 + letter_width * static_cast<double>(letters);
  const auto x = [&](double value) { return left + axis.place(value) * (width - 76 - left); };

  std::string shapes;
  double top = 0;
  for (const Bar& bar : bars.bars) {
    shapes += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="end">{}</text>)", left - 8, top + 16,
                          escaped(bar.label, longest_label));
    double end = 0;
    for (Index part = 0; part < std::ssize(bar.parts) && std::isfinite(bar.parts[part]); ++part) {
      shapes += path("area " + colour_class(bar.colour + part),
                     box(x(end), x(end + bar.parts[part]), top + 3, top + pitch - 3));
      end += bar.parts[part];
    }
    if (!bar.interval.empty() && std::isfinite(bar.interval[0] + bar.interval[1])) {
      shapes +=
          path("line ink", fmt::format("M{:.1f} {}H{:.1f}", x(bar.interval[0]), top + pitch / 2, x(bar.interval[1])));
      end = bar.interval[1];
    }
    shapes += text_at(x(std::max(end, 0.0)) + 6, top + 16, "start",
                      bar.text.empty() ? format_short(length_of(bar)) : bar.text);
    top += pitch;
  }
  std::string legend;
  for (Index part = 0; part < std::ssize(bars.part_names); ++part) legend += legend_entry(bars.part_names[part], part);
  return framed(bars.title, legend, top + 4, shapes);
}

std::string draw(const Table& table) {
  std::string html =
      fmt::format(R"(<figure{}><figcaption>{}</figcaption><div class="{}"><table>)",
                  table.is_wide ? R"( class="wide")" : "", escaped(table.title), table.has_text ? "text" : "scroll");
  if (!table.header.empty()) html += cells(table.header, "th");
  for (const std::vector<std::string>& row : table.rows) html += cells(row, "td");
  return html + "</table></div></figure>\n";
}

}  // namespace quinkit::page
