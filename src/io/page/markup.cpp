#include "io/page/markup.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace quinkit::page {

std::string escaped(std::string_view text, std::size_t bytes) {
  std::string html;
  for (const char letter : shortened(text, bytes)) {
    if (!std::string_view("&<>\"'").contains(letter)) {
      html += letter;
    } else {
      html += fmt::format("&#{};", int{letter});
    }
  }
  return html;
}

std::string format_short(double value) { return format_real(value, 5); }

}  // namespace quinkit::page
