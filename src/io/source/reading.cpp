#include "io/source/reading.hpp"

#include <simdjson.h>

#include "config/scalars.hpp"
#include "config/yaml.hpp"
#include "core/error.hpp"

namespace quinkit {
namespace {

using Separator = std::pair<std::string_view, char>;
constexpr Separator named_separators[] = {
    {"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"blanks", ' '}, {"bar", '|'}};

}  // namespace

TextMap load_reading(const StoredStage& stage, const std::string& carrier, const std::string& source) {
  TextMap reading;
  stage.with_array(carrier, [&](const StoredArray& stored) { reading = stored.reading(); });
  if (!reading.empty() || stage.version() > 1) return reading;
  reading["text_rules"] = "1";
  for (const char* key : {"key", "field", "separator", "decimal", "header"}) {
    const std::string written = value_in(stage.settings(), source + "." + key);
    if (written.empty()) continue;
    const Node value = parse_yaml(written, {stage.file()}, false);
    const bool is_position = std::string_view(key) == "key" && !value.quoted && parse_integer(value.text);
    reading[is_position ? "key_position" : key] = value.text;
  }
  return reading;
}

std::string separator_name(char separator) {
  return std::string(std::ranges::find(named_separators, separator, &Separator::second)->first);
}

std::optional<char> separator_named(const std::string& name) {
  const auto* const found = std::ranges::find(named_separators, name, &Separator::first);
  return found == std::end(named_separators) ? std::nullopt : std::optional(found->second);
}

void check_utf8(std::string_view text, const std::function<std::string()>& place) {
  if (!simdjson::validate_utf8(text.data(), text.size()))
    refuse("{}: {} is not UTF-8; save it as UTF-8, or name the file's 'encoding', such as windows-1252", place(),
           in_quotes(text));
}

}  // namespace quinkit
