#include "io/table/arff.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/table/record.hpp"

namespace quinkit {
namespace {

bool is_quote(char letter) { return letter == '\'' || letter == '"'; }

/// As the member of string_view, which makes a call for every letter.
std::size_t find_any(std::string_view text, std::string_view letters) {
  const auto found = std::ranges::find_first_of(text, letters);
  return found == text.end() ? std::string_view::npos : found - text.begin();
}

/// Takes a value off the start of `text`; one without quotes reaches to one of `ends`. Nothing stands for "?".
std::optional<std::string> take_value(std::string_view& text, std::string_view ends) {
  text = trim(text);
  if (text.empty() || !is_quote(text.front())) {
    const std::string_view value = text.substr(0, find_any(text, ends));
    text = trim(text.substr(value.size()));
    return trim(value) == "?" ? std::nullopt : std::optional(std::string(trim(value)));
  }
  std::string value;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == text.front()) {
      text = trim(text.substr(at + 1));
      return value;
    }
    const bool is_escaped = text[at] == '\\' && at + 1 < text.size();
    const char letter = text[is_escaped ? ++at : at];
    // A line's end becomes a space, so that lines keep their numbers.
    value += is_escaped && (letter == 'n' || letter == 'r' || letter == 't') ? ' ' : letter;
  }
  throw RowFault{"a quote is never closed; mend it, or see if the file is cut off"};
}

class ArffStream final : public FilterStream {
 public:
  ArffStream(Stream input, std::string path) : FilterStream(std::move(input)), path_(std::move(path)) {}

 private:
  struct Attribute {
    bool is_number = false;
    /// The cell that a sparse row leaves out.
    std::string zero;
  };

  void filter(std::string_view& input, bool is_last, std::string& output) override {
    try {
      while (!input.empty() && output.size() < 1 << 16) {
        std::size_t end = find_any(input, "\r\n");
        if (end >= input.size() - 1 && !is_last) {
          if (std::ssize(input) > longest_record)
            throw RowFault{fmt::format("is longer than {} MiB", longest_record >> 20)};
          return;
        }
        std::string_view line = input.substr(0, end);
        if (line_ == 1) line = without_bom(line);
        is_in_data_ ? add_row(arff_content(line), output) : declare(arff_content(line), output);
        output += '\n';
        ++line_;
        end = std::min(end, input.size() - 1);
        input.remove_prefix(end + (input.substr(end, 2) == "\r\n" ? 2 : 1));
      }
    } catch (const RowFault& fault) {
      refuse("{}, line {}: {}", path_, line_, fault.problem);
    }
    if (is_last && input.empty() && !is_in_data_)
      refuse("{}: has no line @data, so it is cut off or is not ARFF", path_);
  }

  void declare(std::string_view line, std::string& output) {
    const std::string keyword = arff_keyword(line);
    if (keyword.empty() || keyword == "@relation") return;
    if (keyword == "@data" && !names_.empty()) {
      output += join(names_, ",");
      is_in_data_ = true;
      return;
    }
    if (keyword != "@attribute") throw RowFault{fmt::format("has {} where ARFF has @attribute", in_quotes(keyword))};
    if (std::ssize(names_) == most_fields) throw RowFault{fmt::format("a table may have {} columns", most_fields)};
    line.remove_prefix(keyword.size());
    names_.push_back(csv_quoted(take_value(line, " \t{").value_or("?")));
    const std::string type = arff_keyword(line);
    if (line.starts_with('{')) {
      line.remove_prefix(1);
      attributes_.push_back({false, csv_quoted(take_value(line, ",}").value_or(""))});
    } else if (type == "numeric" || type == "real" || type == "integer") {
      attributes_.push_back({true, "0"});
    } else if (type == "string" || type == "date") {
      attributes_.push_back({false, ""});
    } else {
      throw RowFault{fmt::format("the type {} is not supported", in_quotes(type))};
    }
  }

  /// Also takes the comma after it.
  std::string take_cell(std::string_view& line, std::size_t column) const {
    const std::optional<std::string> value = take_value(line, ",\t");
    if (line.starts_with(',')) line.remove_prefix(1);
    const bool is_number = attributes_[column].is_number;
    if (!value) return is_number ? "?" : "";
    return is_number && find_any(*value, ",\"#") == std::string::npos ? *value : csv_quoted(*value);
  }

  void add_row(std::string_view line, std::string& output) const {
    if (line.empty()) {
      output += "# ";
      return;
    }
    if (line.front() == '{') return add_sparse_row(line, output);
    for (std::size_t column = 0; column < attributes_.size(); ++column) {
      if (line.empty()) throw RowFault{fmt::format("has {} of the {} values; mend it", column, attributes_.size())};
      output.append(column > 0 ? "," : "").append(take_cell(line, column));
    }
    if (trim(line).starts_with('{')) throw RowFault{"has a weight, which is not supported; make it an attribute"};
    if (!line.empty()) throw RowFault{fmt::format("has more than {} values; mend it", attributes_.size())};
  }

  void add_sparse_row(std::string_view line, std::string& output) const {
    if (!line.ends_with('}')) throw RowFault{"a brace is never closed; mend it, or see if the file is cut off"};
    line = trim(line.substr(1, line.size() - 2));
    std::size_t column = 0;
    const auto add = [&](const std::string& cell) { output.append(column++ > 0 ? "," : "").append(cell); };
    while (!line.empty()) {
      std::size_t next = attributes_.size();
      const char* const after = std::from_chars(line.data(), line.data() + line.size(), next).ptr;
      if (next < column || next >= attributes_.size())
        throw RowFault{fmt::format("its positions must ascend, from 0 to at most {}", attributes_.size() - 1)};
      line.remove_prefix(after - line.data());
      while (column < next) add(attributes_[column].zero);
      add(take_cell(line, column));
      line = trim(line);
    }
    while (column < attributes_.size()) add(attributes_[column].zero);
  }

  std::string path_;
  Index line_ = 1;
  bool is_in_data_ = false;
  std::vector<std::string> names_;
  std::vector<Attribute> attributes_;
};

}  // namespace

Stream arff_as_csv(Stream arff, const std::string& path) { return std::make_unique<ArffStream>(std::move(arff), path); }

std::string arff_keyword(std::string_view trimmed_line) {
  return lowercase(trimmed_line.substr(0, trimmed_line.find_first_of(" \t")));
}

std::string_view arff_content(std::string_view line) {
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const bool starts_value = at == 0 || std::string_view(" \t,{").find(line[at - 1]) != std::string_view::npos;
    if (quote == 0 && line[at] == '%') return trim(line.substr(0, at));
    if (quote == 0 && starts_value && is_quote(line[at])) {
      quote = line[at];
    } else if (quote != 0 && line[at] == '\\') {
      ++at;
    } else if (line[at] == quote) {
      quote = 0;
    }
  }
  return trim(line);
}

std::string arff_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) {
    if (letter == '\'' || letter == '\\' || letter == '\n' || letter == '\r') quoted += '\\';
    quoted += letter == '\n' ? 'n' : letter == '\r' ? 'r' : letter;
  }
  return quoted + "'";
}

}  // namespace quinkit
