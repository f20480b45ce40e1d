#include <expat.h>

#include <cstring>
#include <future>
#include <memory>

#include "core/interruption.hpp"
#include "io/events/collector.hpp"

namespace quinkit {
namespace {

constexpr int deepest = 100;

struct EventAttributes {
  std::string activity;
  std::string timestamp;
  std::string transition;
};

class XesReader {
 public:
  XesReader(const std::string& path, const LogFormat& format)
      : path_(path), format_(format), collector_(path, format), parser_(XML_ParserCreate(nullptr), XML_ParserFree) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const char* name, const char** attributes) {
          static_cast<XesReader*>(self)->guarded([&](XesReader& reader) { reader.open(name, attributes); });
        },
        [](void* self, const char* /*name*/) {
          static_cast<XesReader*>(self)->guarded([](XesReader& reader) { reader.close(); });
        });
  }

  std::vector<Event> read() {
    constexpr int block = 1 << 20;
    ByteFile file(path_);
    const auto read_from = [&](Index offset) { return file.read_some(offset, block); };
    std::string text = read_from(0);
    for (Index offset = 0, count = block; count == block; offset += count) {
      if (offset - last_tag_ > longest_record)
        refuse("{}, line {}: a tag or a text is longer than {} MiB", path_, line(), longest_record >> 20);
      throw_if_interrupted();
      count = std::ssize(text);
      std::future<std::string> next;  // unpacked while this block is parsed
      if (count == block) next = std::async(std::launch::async, read_from, offset + block);
      const Index tags = tags_;
      const XML_Status status =
          XML_Parse(parser_.get(), text.data(), static_cast<int>(count), count < block ? XML_TRUE : XML_FALSE);
      if (next.valid()) text = next.get();
      if (tags_ > tags) last_tag_ = offset;
      if (failure_) std::rethrow_exception(failure_);
      if (status == XML_STATUS_OK) continue;
      refuse("{}, line {}: is not well-formed XML ({}); mend it, or see if the file is cut off", path_, line(),
             XML_ErrorString(XML_GetErrorCode(parser_.get())));
    }
    return collector_.finish();
  }

 private:
  /// An exception must not pass through the parser, which is C.
  template <class Work>
  void guarded(const Work& work) {
    try {
      if (!failure_) work(*this);
    } catch (...) {
      failure_ = std::current_exception();
      XML_StopParser(parser_.get(), XML_FALSE);
    }
  }

  Index line() const { return static_cast<Index>(XML_GetCurrentLineNumber(parser_.get())); }

  static bool is(std::string_view name, std::string_view wanted) { return name.substr(name.find(':') + 1) == wanted; }

  /// Most names differ in their first letters, so this spares measuring them.
  static bool equals(const char* text, std::string_view wanted) {
    for (const char letter : wanted) {
      if (*text++ != letter) return false;
    }
    return *text == 0;
  }

  void open(const char* name, const char** attributes) {
    ++tags_;
    if (++depth_ > deepest) refuse("{}, line {}: is nested more than {} deep", path_, line(), deepest);
    if (depth_ == 4 && in_event_) return take_attribute(attributes, event_);
    if (depth_ == 3 && in_event_globals_) return take_default(attributes);
    if (depth_ == 1 && !is(name, "log"))
      refuse("{}: is XML, but starts with {} and not with an XES log", path_, in_quotes(name));
    if (depth_ == 2) {
      if (is(name, "event"))
        refuse("{}, line {}: the event lies in no trace; group the events into traces", path_, line());
      in_trace_ = is(name, "trace");
      in_event_globals_ = is(name, "global") && !equals(find_attribute(attributes, "scope"), "trace");
      trace_has_events_ = false;
    }
    if (depth_ == 3 && in_trace_ && is(name, "event")) {
      in_event_ = true;
      event_line_ = line();
      event_ = defaults_;
    }
  }

  /// Empty if the element has no such XML attribute.
  static const char* find_attribute(const char** attributes, const char* name) {
    for (; *attributes != nullptr; attributes += 2) {
      if (std::strcmp(*attributes, name) == 0) return attributes[1];
    }
    return "";
  }

  void take_attribute(const char** attributes, EventAttributes& event) const {
    const char* const key = find_attribute(attributes, "key");
    if (equals(key, format_.activity)) event.activity = find_attribute(attributes, "value");
    if (equals(key, format_.timestamp)) event.timestamp = find_attribute(attributes, "value");
    if (equals(key, format_.transition)) event.transition = find_attribute(attributes, "value");
  }

  /// OpenXES writes placeholders for the attributes that have no default.
  void take_default(const char** attributes) {
    const std::string_view value = find_attribute(attributes, "value");
    const bool is_placeholder =
        value == "__INVALID__" || value.starts_with("1970-01-01") || value.starts_with("1969-12-31");
    if (!is_placeholder) take_attribute(attributes, defaults_);
  }

  void close() {
    if (depth_-- != 3 || !in_event_) return;
    in_event_ = false;
    if (!collector_.keeps(event_.transition)) return;
    cases_ += trace_has_events_ ? 0 : 1;
    trace_has_events_ = true;
    collector_.add(event_line_, cases_ - 1, event_.activity, event_.timestamp);
  }

  const std::string& path_;
  const LogFormat& format_;
  EventCollector collector_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_;
  std::exception_ptr failure_;
  Index tags_ = 0;
  /// The block in which a tag was last opened.
  Index last_tag_ = 0;
  int depth_ = 0;
  bool in_trace_ = false;
  bool in_event_ = false;
  bool trace_has_events_ = false;
  std::int32_t cases_ = 0;
  Index event_line_ = 0;
  bool in_event_globals_ = false;
  EventAttributes event_;
  /// From the <global> elements.
  EventAttributes defaults_;
};

}  // namespace

std::vector<Event> read_xes(const std::string& path, const LogFormat& format) { return XesReader(path, format).read(); }

}  // namespace quinkit
