#pragma once

#include <iconv.h>

#include <string>

namespace quinkit {

/// Converts text between two encodings, by iconv's names for them.
class Converter {
 public:
  Converter(const std::string& from, const std::string& to) : state_(iconv_open(to.c_str(), from.c_str())) {}
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter();

  bool is_known() const;
  /// Moves whole characters from the start of `input` to the end of `output`. Returns false at one that is not valid.
  bool convert(std::string_view& input, std::string& output);

 private:
  iconv_t state_;
};

}  // namespace quinkit
