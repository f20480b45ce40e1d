#include "io/formats/hdf5_input.hpp"

#include <filesystem>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/byte_file.hpp"
#include "io/formats/lzf_filter.hpp"

namespace quinkit {
namespace {

namespace fs = std::filesystem;

/// For HDF5's calls that first give a name's length, and then the name.
template <class Get>
std::string name_from(const Get& get) {
  const auto length = get(nullptr, 0);
  h5::check(length < 0 ? -1 : 0);
  std::string name(length, '\0');
  get(name.data(), name.size() + 1);
  return name;
}

std::string file_of(hid_t object) {
  return name_from([&](char* name, std::size_t size) { return H5Fget_name(object, name, size); });
}

/// A dataset, and the external links on the way to it.
struct Followed {
  struct Link {
    std::string from;
    std::string to;
  };

  Followed(hid_t file, const std::string& name) {
    const h5::Handle access(H5Pcreate(H5P_LINK_ACCESS));
    const auto note = [](const char* from, const char*, const char* to, const char*, unsigned*, hid_t,
                         void* all) -> herr_t {
      static_cast<std::vector<Link>*>(all)->push_back({from, to});
      return 0;
    };
    h5::check(H5Pset_elink_cb(access, note, &links));
    const hid_t object = H5Oopen(file, name.c_str(), access);
    if (object < 0 && !links.empty()) {
      refuse("{}: {} is a link into {}, which is missing or lacks the dataset; restore it", links.back().from,
             in_quotes(name), links.back().to);
    }
    if (object >= 0) dataset = h5::Handle(object);
    is_dataset = object >= 0 && H5Iget_type(object) == H5I_DATASET;
  }

  std::vector<Link> links;
  h5::Handle dataset;
  bool is_dataset = false;
};

/// In a virtual source's names, "%b" stands for a block's number and "%%" for a percent sign.
std::string with_block(std::string_view pattern, Index block) {
  std::string name;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool is_escape = pattern[at] == '%' && at + 1 < pattern.size();
    name += !is_escape ? std::string(1, pattern[at]) : pattern[++at] == 'b' ? std::to_string(block) : "%";
  }
  return name;
}

/// The folders that one of HDF5's variables names.
std::vector<fs::path> prefixes_in(const char* variable, const fs::path& holder) {
  constexpr std::string_view origin = "${ORIGIN}";
  const char* const value = std::getenv(variable);
  std::vector<fs::path> folders;
  for (const std::string& prefix : split(value != nullptr ? value : "", ':')) {
    if (prefix.empty()) continue;
    folders.emplace_back(prefix.starts_with(origin) ? holder.parent_path().string() + prefix.substr(origin.size())
                                                    : prefix);
  }
  return folders;
}

/// Where HDF5 looks for a virtual source, in its order. Empty if it is nowhere.
std::string locate_source(const fs::path& holder, fs::path name) {
  std::error_code absent;
  if (name == ".") return holder;
  if (name.is_absolute() && fs::exists(name, absent)) return name;
  if (name.is_absolute()) name = name.filename();
  std::vector<fs::path> folders = prefixes_in("HDF5_VDS_PREFIX", holder);
  folders.insert(folders.end(), {holder.parent_path(), fs::current_path(), fs::canonical(holder).parent_path()});
  const auto found =
      std::ranges::find_if(folders, [&](const fs::path& folder) { return fs::exists(folder / name, absent); });
  return found == folders.end() ? "" : fs::absolute(*found / name);
}

class Tracer {
 public:
  /// Returns whether there is such a dataset.
  bool trace(const std::string& path, const std::string& name) {
    if (!visited_.emplace(fs::canonical(path), name).second) return true;
    const Followed followed(h5::open_file(path), name);
    if (!followed.is_dataset) return false;
    const std::string holder = file_of(followed.dataset);
    for (const Followed::Link& link : followed.links) add(link.from);
    add(holder);
    const h5::Handle layout(H5Dget_create_plist(followed.dataset));
    add_external_storage(holder, layout);
    std::size_t sources = 0;
    if (H5Pget_layout(layout) == H5D_VIRTUAL) h5::check(H5Pget_virtual_count(layout, &sources));
    for (std::size_t source = 0; source < sources; ++source) trace_source(holder, layout, source);
    return true;
  }

  std::vector<std::string> files;

 private:
  void add(const std::string& path) {
    if (known_.insert(fs::weakly_canonical(path)).second) files.push_back(fs::absolute(path));
  }

  void add_external_storage(const std::string& holder, hid_t layout) {
    const std::vector<fs::path> folders = prefixes_in("HDF5_EXTFILE_PREFIX", holder);
    for (int part = 0; part < H5Pget_external_count(layout); ++part) {
      std::string name(4096, '\0');
      h5::check(H5Pget_external(layout, part, name.size() - 1, name.data(), nullptr, nullptr));
      name.resize(name.find('\0'));
      const fs::path file = folders.empty() ? fs::path(name) : folders.front() / name;
      if (!fs::exists(file)) refuse("{}: its values lie in {}, which is missing; restore it", holder, file.string());
      add(file);
    }
  }

  void trace_source(const std::string& holder, hid_t layout, std::size_t source) {
    const std::string file =
        name_from([&](char* name, std::size_t size) { return H5Pget_virtual_filename(layout, source, name, size); });
    const std::string dataset =
        name_from([&](char* name, std::size_t size) { return H5Pget_virtual_dsetname(layout, source, name, size); });
    const bool is_series = with_block(file + dataset, 0) != with_block(file + dataset, 1);
    for (Index block = 0; block == 0 || is_series; ++block) {
      const std::string path = locate_source(holder, with_block(file, block));
      bool is_there = false;
      if (!path.empty()) reading_hdf5(path, [&] { is_there = trace(path, with_block(dataset, block)); });
      if (is_there) continue;
      if (block > 0) return;  // a series ends at its first gap
      refuse("{}: its virtual dataset takes {} from {}, {}; restore it", holder, in_quotes(with_block(dataset, block)),
             with_block(file, block), path.empty() ? "which is missing" : "which has no such dataset");
    }
  }

  std::set<std::pair<std::string, std::string>> visited_;
  std::set<std::string> known_;
};

std::string choose_dataset(const std::string& path, hid_t file, std::string name) {
  name.erase(0, name.find_first_not_of('/'));
  if (!name.empty() && Followed(file, name).is_dataset) return name;
  std::vector<std::string> all = h5::datasets_under(file);
  std::erase_if(all, [](const std::string& each) { return each.starts_with("#refs#/"); });  // MATLAB's own
  if (!name.empty()) refuse("{}: has no dataset {}; {}", path, in_quotes(name), suggest(name, all));
  if (all.size() != 1) refuse("{}: name one of its datasets with the key 'dataset'; {}", path, suggest("", all));
  return all.front();
}

}  // namespace

void reading_hdf5(const std::string& path, const std::function<void()>& work) {
  try {
    work();
  } catch (const h5::Error& error) {
    refuse("{}: cannot be read as HDF5 ({}); it may be cut off or damaged, or newer than this build's HDF5 {}", path,
           error.what(), h5::version());
  }
}

h5::Handle open_hdf5_input(const std::string& path) {
  ByteFile bytes(path);
  if (!bytes.is_plain()) refuse("{}: HDF5 cannot be read through gzip or zstd; unpack it first", path);
  if (bytes.read_some(0, 10) == "MATLAB 5.0") refuse("{}: is an older MATLAB file; save it with -v7.3", path);
  h5::Handle file;
  reading_hdf5(path, [&] {
    register_lzf_filter();
    file = h5::open_file(path);
  });
  return file;
}

Hdf5Input::Hdf5Input(const std::string& path, const std::string& wanted) : file(open_hdf5_input(path)) {
  reading_hdf5(path, [&] {
    name = choose_dataset(path, file, wanted);
    dataset = h5::open_object(file, name);
  });
}

std::vector<std::string> files_behind(const std::string& path, const std::string& dataset) {
  const Hdf5Input input(path, dataset);
  Tracer tracer;
  reading_hdf5(path, [&] { tracer.trace(path, input.name); });
  std::erase_if(tracer.files, [&](const std::string& file) { return fs::equivalent(file, path); });
  return tracer.files;
}

}  // namespace quinkit
