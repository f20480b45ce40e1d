#include "io/hdf5.hpp"

#include <fmt/format.h>

#include "core/interruption.hpp"
#include "core/mpi.hpp"

namespace quinkit::h5 {
namespace {

[[noreturn]] void throw_last_error() {
  std::string innermost;
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &innermost);
  // A failed system call comes with a page of numbers around its one useful phrase.
  constexpr std::string_view marker = "error message = '";
  if (const std::size_t at = innermost.find(marker); at != std::string::npos) {
    innermost = innermost.substr(at + marker.size());
    innermost.resize(std::min(innermost.find('\''), innermost.size()));
  }
  throw Error(innermost.empty() ? "HDF5 failed" : innermost);
}

Handle file_access(bool writes) {
  start_library();
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // The first layout with checksummed metadata. In reading, the bound would refuse files of a later one.
  if (writes) check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  check(H5Pset_file_locking(access, false, true));  // many parallel file systems have no locks
  check(H5Pset_sieve_buf_size(access, 0));  // so that a full disk fails a write and not a close, which HDF5 cannot undo
  return access;
}

template <class Transfer>
void for_each_slab(hid_t dataset, hid_t type, Range rows, const Transfer& transfer) {
  const Shape shape = shape_of(dataset);
  const auto row_bytes = row_width(shape) * static_cast<Index>(H5Tget_size(type));
  if (row_bytes == 0) return;
  const Index slab_rows = std::max<Index>(1, (Index{256} << 20) / row_bytes);
  for (Index first = rows.begin; first < rows.end; first += slab_rows) {
    throw_if_interrupted();
    Shape slab = shape;
    const Handle in_file(H5Dget_space(dataset));
    if (!shape.empty()) {
      slab.front() = std::min(slab_rows, rows.end - first);
      std::vector<hsize_t> start(shape.size());
      start.front() = first;
      const std::vector<hsize_t> count(slab.begin(), slab.end());
      check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
    }
    check(transfer(space_of(slab), in_file, (first - rows.begin) * row_bytes));
  }
}

Shape extents_of(hid_t space) {
  std::vector<hsize_t> extents(H5S_MAX_RANK);
  const int axes = H5Sget_simple_extent_dims(space, extents.data(), nullptr);
  check(axes);
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  return {extents.begin(), extents.begin() + axes};
}

Handle text_type(std::size_t width) {
  Handle type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, width));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  if (width != H5T_VARIABLE) check(H5Tset_strpad(type, H5T_STR_NULLPAD));
  return type;
}

void put_attribute(hid_t object, const std::string& name, hid_t type, const Shape& shape, const void* value) {
  const Handle attribute(H5Acreate2(object, name.c_str(), type, space_of(shape), H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute, type, value));
}

}  // namespace

void start_library() {
  [[maybe_unused]] static const bool started = [] {
    H5dont_atexit();  // its clean-up crashes on a file that could not be closed
    return H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr) >= 0;
  }();
}

void check(herr_t status) {
  if (status < 0) throw_last_error();
}

Handle::Handle(hid_t id) : id_(id) {
  if (id < 0) throw_last_error();
}

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

void Handle::close() { check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID))); }

Handle open_file(const std::string& path, unsigned mode) {
  return Handle(H5Fopen(path.c_str(), mode, file_access(mode != H5F_ACC_RDONLY)));
}

Handle open_file_together(const Communicator& comm, const std::string& path) {
  const Handle access = file_access(true);
  check(H5Pset_fapl_mpio(access, mpi_handle(comm), MPI_INFO_NULL));
  return Handle(H5Fopen(path.c_str(), H5F_ACC_RDWR, access));
}

Handle create_file(const std::string& path) {
  return Handle(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, file_access(true)));
}

bool has_object(hid_t parent, const std::string& path) {
  return H5Oexists_by_name(parent, path.c_str(), H5P_DEFAULT) > 0;
}

Handle open_object(hid_t parent, const std::string& path) { return Handle(H5Oopen(parent, path.c_str(), H5P_DEFAULT)); }

std::vector<std::string> datasets_under(hid_t group) {
  std::vector<std::string> paths;
  const auto keep_dataset = [](hid_t, const char* name, const auto* info, void* found) -> herr_t {
    if (info->type == H5O_TYPE_DATASET) static_cast<std::vector<std::string>*>(found)->emplace_back(name);
    return 0;
  };
#if H5_VERSION_GE(1, 12, 0)
  check(H5Ovisit3(group, H5_INDEX_NAME, H5_ITER_NATIVE, keep_dataset, &paths, H5O_INFO_BASIC));
#else
  check(H5Ovisit2(group, H5_INDEX_NAME, H5_ITER_NATIVE, keep_dataset, &paths, H5O_INFO_BASIC));
#endif
  // HDF5 1.10 would sort them too, but then frees what it never allocated if a large group is damaged.
  const auto rank_of = [](unsigned char letter) { return letter == '/' ? 0 : letter; };  // keeps a group together
  std::ranges::sort(paths, [&](const std::string& a, const std::string& b) {
    return std::ranges::lexicographical_compare(a, b, {}, rank_of, rank_of);
  });
  return paths;
}

Handle create_dataset(hid_t group, const std::string& path, hid_t type, const Shape& shape) {
  const Handle link(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_create_intermediate_group(link, 1));
  const Handle layout(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY));
  if (!is_ragged_text(type)) check(H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER));
  return Handle(H5Dcreate2(group, path.c_str(), type, space_of(shape), link, layout, H5P_DEFAULT));
}

Handle type_of(Element element) {
  start_library();
  if (element.kind == Element::Kind::text) return text_type(element.bytes);
  if (element == ragged_text) return text_type(H5T_VARIABLE);
  if (element.kind == Element::Kind::complex) {
    const Handle part = type_of({Element::Kind::real, element.bytes / 2});
    Handle pair(H5Tcreate(H5T_COMPOUND, element.bytes));
    check(H5Tinsert(pair, "r", 0, part));
    check(H5Tinsert(pair, "i", element.bytes / 2, part));
    return pair;
  }
  if (element.kind == Element::Kind::real)
    return Handle(H5Tcopy(element.bytes == 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE));
  if (element.bytes == 1) return Handle(H5Tcopy(H5T_NATIVE_INT8));
  return Handle(H5Tcopy(element.bytes == 4 ? H5T_NATIVE_INT32 : H5T_NATIVE_INT64));
}

bool is_ragged_text(hid_t type) { return H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) > 0; }

std::shared_ptr<const void> own_texts(std::span<char* const> texts) {
  return {nullptr, [owned = std::vector(texts.begin(), texts.end())](const void*) {
            for (char* text : owned) H5free_memory(text);
          }};
}

bool is_complex(hid_t type) {
  const std::size_t bytes = H5Tget_size(type);
  return H5Tget_class(type) == H5T_COMPOUND && H5Tget_nmembers(type) == 2 && (bytes == 8 || bytes == 16) &&
         H5Tget_member_index(type, "r") >= 0 && H5Tget_member_index(type, "i") >= 0;
}

Element element_of_type(hid_t type) {
  const auto bytes = static_cast<Index>(H5Tget_size(type));
  const H5T_class_t kind = H5Tget_class(type);
  const bool is_word = bytes == 4 || bytes == 8;
  if (kind == H5T_STRING) return is_ragged_text(type) ? ragged_text : Element{Element::Kind::text, bytes};
  if (is_complex(type)) return {Element::Kind::complex, bytes};
  if (kind == H5T_FLOAT && is_word) return {Element::Kind::real, bytes};
  if (kind == H5T_INTEGER && (is_word || bytes == 1)) return {Element::Kind::integer, bytes};
  throw Error("it holds values of a type that Quinkit does not write");
}

Handle space_of(const Shape& shape) {
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  if (shape.empty()) return Handle(H5Screate(H5S_SCALAR));
  return Handle(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

Shape shape_of(hid_t dataset) { return extents_of(Handle(H5Dget_space(dataset))); }

void read_rows(hid_t dataset, hid_t type, Range rows, std::byte* into) {
  for_each_slab(dataset, type, rows, [&](hid_t in_memory, hid_t in_file, Index offset) {
    return H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, into + offset);
  });
}

void write_rows(hid_t dataset, hid_t type, Range rows, const std::byte* from) {
  for_each_slab(dataset, type, rows, [&](hid_t in_memory, hid_t in_file, Index offset) {
    return H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, from + offset);
  });
}

bool has_attribute(hid_t object, const std::string& name) {
  const htri_t exists = H5Aexists(object, name.c_str());
  check(exists);
  return exists > 0;
}

void write_attribute(hid_t object, const std::string& name, const Array& value) {
  put_attribute(object, name, type_of(value.element()), value.shape(), value.bytes());
}

Array read_attribute(hid_t object, const std::string& name) {
  const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  const Element element = element_of_type(Handle(H5Aget_type(attribute)));
  Array value = Array::whole(element, extents_of(Handle(H5Aget_space(attribute))));
  check(H5Aread(attribute, type_of(element), value.bytes()));
  return value;
}

void write_text(hid_t object, const std::string& name, const std::string& text) {
  put_attribute(object, name, text_type(std::max<std::size_t>(1, text.size())), {}, text.c_str());
}

void write_free_text(hid_t object, const std::string& name, const std::string& text) {
  const char* letters = text.c_str();
  put_attribute(object, name, text_type(H5T_VARIABLE), {}, static_cast<const void*>(&letters));
}

std::string read_free_text(hid_t object, const std::string& name) {
  char* letters = nullptr;
  check(H5Aread(Handle(H5Aopen(object, name.c_str(), H5P_DEFAULT)), text_type(H5T_VARIABLE),
                static_cast<void*>(&letters)));
  const std::unique_ptr<char, herr_t (*)(void*)> owner(letters, H5free_memory);
  return letters != nullptr ? letters : "";
}

std::vector<std::string> read_texts(hid_t object, const std::string& name) {
  if (!has_attribute(object, name)) return {};
  const Handle type(H5Aget_type(Handle(H5Aopen(object, name.c_str(), H5P_DEFAULT))));
  if (H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0 || H5Tget_cset(type) != H5T_CSET_UTF8)
    return {};
  return read_attribute(object, name).texts();
}

std::string read_text(hid_t object, const std::string& name) {
  const std::vector<std::string> texts = read_texts(object, name);
  return texts.empty() ? "" : texts.front();
}

void write_map(hid_t object, const std::string& name, const TextMap& map) {
  std::vector<std::string> lines;
  for (const auto& [key, value] : map) lines.push_back(fmt::format("{}={}", key, value));
  write_attribute(object, name, Array::of_texts(lines));
}

TextMap read_map(hid_t object, const std::string& name) {
  TextMap map;
  for (const std::string& line : read_texts(object, name)) {
    const std::size_t sign = line.find('=');
    map[line.substr(0, sign)] = line.substr(sign + 1);
  }
  return map;
}

std::string version() { return fmt::format("{}.{}.{}", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE); }

}  // namespace quinkit::h5
