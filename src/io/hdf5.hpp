#pragma once

// HDF5's C interface with owning handles and exceptions.

#include <hdf5.h>

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "core/array.hpp"
#include "core/communicator.hpp"
#include "core/text.hpp"

namespace quinkit::h5 {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Best called before MPI_Init, or HDF5 ties its clean-up to MPI_Finalize.
void start_library();

/// Throws HDF5's own account of a failure.
void check(herr_t status);

class Handle {
 public:
  Handle() = default;
  /// Throws if `id` is a failure.
  explicit Handle(hid_t id);
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  operator hid_t() const { return id_; }
  /// Closing a written file can fail, and a destructor could not say so.
  void close();

 private:
  hid_t id_ = H5I_INVALID_HID;
};

Handle open_file(const std::string& path, unsigned mode = H5F_ACC_RDONLY);
/// For all ranks to write to through MPI-IO. Collective.
Handle open_file_together(const Communicator& comm, const std::string& path);
Handle create_file(const std::string& path);

bool has_object(hid_t parent, const std::string& path);
Handle open_object(hid_t parent, const std::string& path);
/// The paths of all datasets under a group, sorted.
std::vector<std::string> datasets_under(hid_t group);

/// With the groups above it, and its place in the file fixed.
Handle create_dataset(hid_t group, const std::string& path, hid_t type, const Shape& shape);

Handle type_of(Element element);
Handle space_of(const Shape& shape);
Shape shape_of(hid_t dataset);

/// Transfers of whole rows, in slabs small enough for every HDF5 and MPI.
void read_rows(hid_t dataset, hid_t type, Range rows, std::byte* into);
void write_rows(hid_t dataset, hid_t type, Range rows, const std::byte* from);

bool has_attribute(hid_t object, const std::string& name);
void write_attribute(hid_t object, const std::string& name, const Array& value);
Array read_attribute(hid_t object, const std::string& name);
/// Of fixed width, so that HDF5's checksum of the object's header covers it.
void write_text(hid_t object, const std::string& name, const std::string& text);
/// Of variable width, which h5py reads as `str`.
void write_free_text(hid_t object, const std::string& name, const std::string& text);
std::string read_free_text(hid_t object, const std::string& name);
/// The attribute's texts; none if it is absent, or is not text of fixed width.
std::vector<std::string> read_texts(hid_t object, const std::string& name);
std::string read_text(hid_t object, const std::string& name);

void write_map(hid_t object, const std::string& name, const TextMap& map);
/// Empty if the attribute is absent.
TextMap read_map(hid_t object, const std::string& name);

bool is_ragged_text(hid_t type);
/// Frees, when it goes, the ragged text that HDF5 has read.
std::shared_ptr<const void> own_texts(std::span<char* const> texts);

/// A pair of "r" and "i", as h5py stores complex numbers.
bool is_complex(hid_t type);
/// Refuses the types that Quinkit does not write.
Element element_of_type(hid_t type);

std::string version();

}  // namespace quinkit::h5
