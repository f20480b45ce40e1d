#pragma once

#include "io/page/figures.hpp"

namespace quinkit::page {

/// One HTML file that needs no script and nothing from outside. What would take it past 5 MB is left out, figures
/// first, and the page says so.
class Page {
 public:
  Page(const std::string& title, const std::string& subtitle);

  void start_section(const std::string& heading, const std::string& kind = "", const std::string& sentence = "");
  void add_subheading(const std::string& text);
  /// Whether it is worth making more figures.
  bool has_room() const;
  template <class Figure>
  void add(const Figure& figure) {
    add_figure(draw(figure));
  }
  /// Ends the page with a section of text as it is written, and saves it.
  void save(const std::string& path, const std::string& heading, const std::string& listing) const;

 private:
  void add_figure(const std::string& html);

  std::string title_;
  std::string body_;
  bool is_cut_ = false;
};

}  // namespace quinkit::page
