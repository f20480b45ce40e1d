#include "config/yaml.hpp"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <set>
#include <sstream>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"

namespace quinkit {
namespace {

constexpr int deepest = 32;

[[noreturn]] void refuse_no_break_space(const std::string& place) {
  refuse("{}: has a no-break space (U+00A0), which YAML does not take for a space; type that again", place);
}

/// Text that is copied from a web page often has them. Inside a name, one may be meant.
bool has_stray_no_break_space(std::string_view text) {
  const std::string space(no_break_space);
  return text.starts_with(space) || text.ends_with(space) || text.starts_with("-" + space) ||
         text.contains(":" + space) || text.contains(space + "#");
}

/// The first line that has one before any comment, from 0; or -1.
int line_with_no_break_space(const std::string& text) {
  const std::vector<std::string> lines = split(text, '\n');
  const auto found =
      std::ranges::find_if(lines, [](const std::string& line) { return line.find(no_break_space) < line.find('#'); });
  return found == lines.end() ? -1 : static_cast<int>(found - lines.begin());
}

class Converter {
 public:
  Converter(Origin origin, bool number_lines) : origin_(std::move(origin)), number_lines_(number_lines) {}

  Origin origin_at(const YAML::Mark& mark) const {
    if (!number_lines_ || mark.is_null()) return origin_;
    return {fmt::format("{}, line {}", origin_.place, mark.line + 1), origin_.folder};
  }

  Node convert(const YAML::Node& source, int depth) {
    Node node{.origin = origin_at(source.Mark())};
    if (depth > deepest) refuse("{}: values are nested more than {} deep", node.origin.place, deepest);
    bytes_ += source.IsScalar() ? source.Scalar().size() : 0;
    if (++values_ > most_values || bytes_ > 4 * largest_config_bytes) {
      refuse("{}: the config is too large; it may hold {} values once aliases are expanded", origin_.place,
             most_values);
    }
    if (source.IsScalar()) {
      node.form = Node::Form::scalar;
      node.text = source.Scalar();
      node.quoted = source.Tag() == "!";
      if (!node.quoted && has_stray_no_break_space(node.text)) refuse_no_break_space(node.origin.place);
    } else if (source.IsSequence()) {
      node.form = Node::Form::list;
      for (const YAML::Node& item : source) node.children.push_back(convert(item, depth + 1));
    } else if (source.IsMap()) {
      node.form = Node::Form::map;
      node.children = entries_of(source, depth);
    }
    return node;
  }

 private:
  static constexpr int most_values = 200'000;

  std::vector<Node> entries_of(const YAML::Node& map, int depth) {
    std::vector<Node> entries;
    std::vector<Node> merged;
    std::set<std::string> names;
    for (const auto& pair : map) {
      const Node key = convert(pair.first, depth + 1);
      if (key.text.empty()) refuse("{}: a key must be a name", key.origin.place);
      if (!names.insert(key.text).second) {
        refuse("{}: the key {} is repeated; keep one of them", key.origin.place, in_quotes(key.text));
      }
      Node value = convert(pair.second, depth + 1);
      value.name = key.text;
      value.origin = key.origin;
      if (key.text != "<<") {
        entries.push_back(std::move(value));
      } else {
        merged = value.is(Node::Form::list) ? value.children : std::vector{value};
      }
    }
    for (const Node& defaults : merged) {
      if (!defaults.is(Node::Form::map)) refuse("{}: << takes a map, such as *name", defaults.origin.place);
      for (const Node& entry : defaults.children) {
        if (names.insert(entry.name).second) entries.push_back(entry);
      }
    }
    return entries;
  }

  Origin origin_;
  bool number_lines_;
  int values_ = 0;
  std::size_t bytes_ = 0;
};

/// YAML::Load would ignore it, and YAML::LoadAll never ends on some malformed input.
bool has_second_document(const std::string& text) {
  class FindContent : public YAML::EventHandler {
   public:
    bool found = false;

   private:
    using Mark = const YAML::Mark&;
    using Text = const std::string&;
    void OnDocumentStart(Mark) override { found = false; }
    void OnDocumentEnd() override {}
    void OnNull(Mark, YAML::anchor_t) override {}
    void OnAlias(Mark, YAML::anchor_t) override {}
    void OnScalar(Mark, Text, YAML::anchor_t, Text) override { found = true; }
    void OnSequenceStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnSequenceEnd() override {}
    void OnMapStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnMapEnd() override {}
  } content;
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  return parser.HandleNextDocument(content) && parser.HandleNextDocument(content) && content.found;
}

void emit(YAML::Emitter& out, const Node& node) {
  if (node.is(Node::Form::map)) {
    out << YAML::BeginMap;
    for (const Node& entry : node.children) {
      out << YAML::Key << entry.name << YAML::Value;
      emit(out, entry);
    }
    out << YAML::EndMap;
  } else if (node.is(Node::Form::list)) {
    out << YAML::Flow << YAML::BeginSeq;
    for (const Node& item : node.children) emit(out, item);
    out << YAML::EndSeq;
  } else if (node.is(Node::Form::null)) {
    out << YAML::Null;
  } else {
    if (node.quoted) out << YAML::DoubleQuoted;
    out << node.text;
  }
}

}  // namespace

Node parse_yaml(const std::string& text, const Origin& origin, bool number_lines) {
  Converter converter(origin, number_lines);
  try {
    if (has_second_document(text))
      refuse("{}: holds several YAML documents; remove the '---' between them", origin.place);
    return converter.convert(YAML::Load(text), 0);
  } catch (const YAML::DeepRecursion& error) {
    refuse("{}: values are nested more than {} deep", converter.origin_at(error.mark).place, deepest);
  } catch (const YAML::Exception& error) {
    YAML::Mark suspect;
    suspect.line = line_with_no_break_space(text);
    if (suspect.line >= 0 && suspect.line <= error.mark.line) refuse_no_break_space(converter.origin_at(suspect).place);
    refuse("{}: this is not valid YAML ({}); check the brackets, the quotes and the indentation, which takes no tabs",
           converter.origin_at(error.mark).place, error.msg);
  }
}

std::string to_yaml(const Node& node) {
  YAML::Emitter out;
  emit(out, node);
  return out.c_str();
}

std::string to_yaml_line(const Node& node) {
  YAML::Emitter out;
  emit(out << YAML::Flow, node);
  return out.c_str();
}

}  // namespace quinkit
