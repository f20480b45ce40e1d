#pragma once

#include <memory>
#include <string>

#include "io/source/file_formats.hpp"

namespace quinkit {

/// A file that is encoded and packed as it is written. The same text gives the same bytes.
class OutputFile {
 public:
  /// `name` is for messages. An empty `encoding` leaves the bytes as they are.
  OutputFile(const std::string& path, std::string name, Compression compression, const std::string& encoding = "");
  ~OutputFile();

  void write(std::string_view bytes);
  void close();

 private:
  struct State;
  void flush(bool is_last);

  std::unique_ptr<State> state_;
  std::string buffer_;
};

}  // namespace quinkit
