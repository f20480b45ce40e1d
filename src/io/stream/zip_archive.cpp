#include "io/stream/zip_archive.hpp"

#include <zip.h>

#include "core/error.hpp"
#include "core/text.hpp"

namespace quinkit {
namespace {

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

Archive open_archive(const std::string& path) {
  int code = 0;
  Archive archive(zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (archive) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string problem = zip_error_strerror(&error);
  zip_error_fini(&error);
  refuse("{}: cannot be read as a zip archive ({}); it may be cut off, so copy or write it again", path, problem);
}

class MemberStream final : public ByteStream {
 public:
  MemberStream(const std::string& path, const std::string& member)
      : label_(fmt::format("{}, member {}", path, in_quotes(member))),
        archive_(open_archive(path)),
        file_(zip_fopen(archive_.get(), member.c_str(), 0), zip_fclose) {
    if (!file_) refuse("{}: cannot be read: {}", label_, zip_strerror(archive_.get()));
  }

  Index read(char* into, Index count) override {
    Index done = 0;
    for (Index got = 1; got > 0 && done < count; done += got) {
      got = zip_fread(file_.get(), into + done, count - done);
      if (got < 0) refuse("{}: is damaged ({}); copy or write it again", label_, zip_file_strerror(file_.get()));
    }
    position_ += done;
    return done;
  }

  Index stored_bytes_read() const override { return position_; }  // at most

 private:
  std::string label_;
  Archive archive_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
  Index position_ = 0;
};

}  // namespace

std::vector<std::string> zip_members(const std::string& path) {
  const Archive archive = open_archive(path);
  std::vector<std::string> names;
  for (Index at = 0; at < zip_get_num_entries(archive.get(), 0); ++at) {
    if (const char* const name = zip_get_name(archive.get(), at, 0)) names.emplace_back(name);
  }
  return names;
}

Stream open_zip_member(const std::string& path, const std::string& member) {
  return std::make_unique<MemberStream>(path, member);
}

}  // namespace quinkit
