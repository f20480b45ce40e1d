#include "io/formats/h5ad.hpp"

#include "core/error.hpp"
#include "io/formats/hdf5_input.hpp"

namespace quinkit {
namespace {

/// Texts of either kind, which `read` puts in memory of the type that it is given.
std::vector<std::string> texts_of(hid_t stored, Index count, const std::function<void(hid_t, std::byte*)>& read) {
  if (H5Tget_class(stored) != H5T_STRING) return {};
  const h5::Handle type(H5Tcopy(stored));
  Array texts = Array::whole(h5::element_of_type(type), {count});
  read(type, texts.bytes());
  if (texts.element() == ragged_text) texts.keep_alive(h5::own_texts(texts.values<char*>()));
  return texts.texts();
}

Index values_in(hid_t attribute) { return H5Sget_simple_extent_npoints(h5::Handle(H5Aget_space(attribute))); }

/// Empty if there is no such attribute.
std::string text_attribute(hid_t object, const char* name) {
  if (!h5::has_attribute(object, name)) return "";
  const h5::Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  if (values_in(attribute) != 1) return "";
  return join(texts_of(h5::Handle(H5Aget_type(attribute)), 1,
                       [&](hid_t type, std::byte* into) { h5::check(H5Aread(attribute, type, into)); }));
}

std::vector<Index> integer_attribute(hid_t object, const char* name, Index count) {
  const h5::Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  if (values_in(attribute) != count) throw h5::Error(fmt::format("the attribute {} has the wrong size", name));
  std::vector<Index> values(count);
  h5::check(H5Aread(attribute, H5T_NATIVE_INT64, values.data()));
  return values;
}

/// The index of one of AnnData's data frames: strings, a categorical, or before anndata 0.7 a compound's first member.
class Names {
 public:
  Names() = default;
  Names(hid_t file, const std::string& frame, Index count) {
    if (!h5::has_object(file, frame)) return;
    dataset_ = h5::open_object(file, frame);
    if (H5Iget_type(dataset_) == H5I_GROUP) open_index(file, frame + "/" + text_attribute(dataset_, "_index"));
    if (H5Iget_type(dataset_) != H5I_DATASET || h5::shape_of(dataset_) != Shape{count}) return;
    type_ = h5::Handle(H5Dget_type(dataset_));
    if (H5Tget_class(type_) == H5T_COMPOUND) {
      member_ = std::unique_ptr<char, herr_t (*)(void*)>(H5Tget_member_name(type_, 0), H5free_memory).get();
      type_ = h5::Handle(H5Tget_member_type(type_, 0));
    }
    exist_ = H5Tget_class(type_) == H5T_STRING || !categories_.empty();
  }

  bool exist() const { return exist_; }

  std::vector<std::string> read(Range rows) const {
    if (!categories_.empty()) return read_categories(rows);
    return texts_of(type_, rows.size(), [&](hid_t type, std::byte* into) {
      if (member_.empty()) return h5::read_rows(dataset_, type, rows, into);
      const h5::Handle compound(H5Tcreate(H5T_COMPOUND, H5Tget_size(type)));
      h5::check(H5Tinsert(compound, member_.c_str(), 0, type));
      h5::read_rows(dataset_, compound, rows, into);
    });
  }

 private:
  void open_index(hid_t file, std::string name) {
    if (h5::has_object(file, name + "/values")) name += "/values";  // strings that may be null
    if (h5::has_object(file, name + "/codes")) {
      std::string categories = name + "/categories";
      if (h5::has_object(file, categories + "/values")) categories += "/values";
      const Index count = row_count(h5::shape_of(h5::open_object(file, categories)));
      if (const Names names(file, categories, count); names.exist()) categories_ = names.read({0, count});
      name += "/codes";
    }
    if (h5::has_object(file, name)) dataset_ = h5::open_object(file, name);
  }

  /// The code -1 is null, and gives an empty name.
  std::vector<std::string> read_categories(Range rows) const {
    std::vector<Index> codes(rows.size());
    h5::read_rows(dataset_, H5T_NATIVE_INT64, rows, reinterpret_cast<std::byte*>(codes.data()));
    std::vector<std::string> names;
    for (const Index code : codes) {
      if (code >= std::ssize(categories_))
        throw h5::Error(fmt::format("the index has the code {}, but {} categories", code, categories_.size()));
      names.push_back(code < 0 ? "" : categories_[code]);
    }
    return names;
  }

  h5::Handle dataset_;
  h5::Handle type_;
  std::string member_;
  std::vector<std::string> categories_;
  bool exist_ = false;
};

/// A data frame of numeric columns, which are read as float64.
class DataFrameFile final : public ArrayFile {
 public:
  DataFrameFile(const std::string& path, const std::string& frame, std::vector<std::string> names) {
    column_names = std::move(names);
    scalar = {'f', sizeof(double)};
    for (const std::string& name : column_names) {
      const ArrayFile& column = *columns_.emplace_back(open_hdf5(path, fmt::format("{}/{}", frame, name)));
      if (column.shape.size() != 1 || column.shape != columns_.front()->shape || column.scalar.kind == 'c')
        refuse("{}: the column {} of {} has the shape {}; expected one real number per row", path, in_quotes(name),
               in_quotes(frame), format_shape(column.shape));
    }
    shape = {row_count(columns_.front()->shape), std::ssize(columns_)};
  }

  void read(Range rows, const BlockVisitor& visit) override {
    constexpr Index value_bytes = sizeof(double);
    for (Index first = rows.begin; first < rows.end; first += block_bytes / value_bytes) {
      const Range block = overlap(rows, {first, first + block_bytes / value_bytes});
      for (Index column = 0; column < std::ssize(columns_); ++column) {
        const std::vector<double> values = read_numbers(*columns_[column], block);
        visit({block, {column, column + 1}, reinterpret_cast<const std::byte*>(values.data()), value_bytes});
      }
    }
  }

 private:
  std::vector<std::unique_ptr<ArrayFile>> columns_;
};

/// Empty unless `name` is a data frame.
std::vector<std::string> read_frame_columns(const std::string& path, const std::string& name) {
  std::vector<std::string> columns;
  const h5::Handle file = open_hdf5_input(path);
  reading_hdf5(path, [&] {
    if (!h5::has_object(file, name) || !h5::has_attribute(h5::open_object(file, name), "column-order")) return;
    const h5::Handle attribute(H5Aopen_by_name(file, name.c_str(), "column-order", H5P_DEFAULT, H5P_DEFAULT));
    columns = texts_of(h5::Handle(H5Aget_type(attribute)), values_in(attribute),
                       [&](hid_t type, std::byte* into) { h5::check(H5Aread(attribute, type, into)); });
  });
  return columns;
}

class H5adFile final : public ArrayFile {
 public:
  H5adFile(std::string path, const std::string& name) : path_(std::move(path)) {
    std::optional<CompressedMatrix> matrix = open_compressed_matrix(path_, "h5ad", name);
    if (matrix) {
      values_ = as_dense(std::move(*matrix));
    } else if (column_names = read_frame_columns(path_, name); !column_names.empty()) {
      values_ = std::make_unique<DataFrameFile>(path_, name, column_names);
    } else {
      values_ = open_hdf5(path_, name);
    }
    shape = values_->shape;
    scalar = values_->scalar;
    const bool has_genes = name == "X" || name == "raw/X" || name.starts_with("layers/");
    reading_hdf5(path_, [&] {
      const h5::Handle file = h5::open_file(path_);
      if (has_genes || name.starts_with("obs")) cells_ = Names(file, "obs", row_count(shape));
      if (!has_genes) return;
      if (const Names genes(file, name == "raw/X" ? "raw/var" : "var", row_width(shape)); genes.exist())
        column_names = genes.read({0, row_width(shape)});
    });
    names_rows = cells_.exist();
  }

  void read(Range rows, const BlockVisitor& visit) override { values_->read(rows, visit); }

  std::vector<std::string> read_row_names(Range rows) override {
    std::vector<std::string> names;
    reading_hdf5(path_, [&] { names = cells_.read(rows); });
    return names;
  }

 private:
  std::string path_;
  std::unique_ptr<ArrayFile> values_;
  Names cells_;
};

/// Empty unless all datasets lie in one group.
std::string only_group(hid_t file) {
  std::string only;
  for (const std::string& dataset : h5::datasets_under(file)) {
    if (dataset.starts_with("#refs#/")) continue;
    const std::size_t slash = dataset.rfind('/');
    if (slash == std::string::npos || (!only.empty() && only != dataset.substr(0, slash))) return "";
    only = dataset.substr(0, slash);
  }
  return only;
}

}  // namespace

std::unique_ptr<ArrayFile> open_h5ad(const std::string& path, const std::string& dataset) {
  return std::make_unique<H5adFile>(path, dataset.empty() ? "X" : dataset.substr(dataset.starts_with('/') ? 1 : 0));
}

std::optional<CompressedMatrix> open_hdf5_matrix(const std::string& path, const std::string& dataset) {
  using Layout = CompressedMatrix::Layout;
  std::optional<CompressedMatrix> matrix;
  const h5::Handle file = open_hdf5_input(path);
  reading_hdf5(path, [&] {
    const std::string name = dataset.empty() ? only_group(file) : dataset;
    if (name.empty() || !h5::has_object(file, name)) return;
    const h5::Handle group = h5::open_object(file, name);
    if (H5Iget_type(group) != H5I_GROUP) return;
    const std::string label = fmt::format("{}, matrix {}", path, in_quotes(name));
    const auto part = [&](const char* own) { return open_hdf5(path, name + "/" + own); };
    if (h5::has_attribute(group, "MATLAB_sparse")) {
      matrix = {label,      Layout::by_columns, integer_attribute(group, "MATLAB_sparse", 1).front(), 0, part("data"),
                part("ir"), part("jc")};
      matrix->columns = row_count(matrix->outer->shape) - 1;
      return;
    }
    const bool is_old = h5::has_attribute(group, "h5sparse_format");
    const std::string layout = text_attribute(group, is_old ? "h5sparse_format" : "encoding-type");
    if (!layout.starts_with("csr") && !layout.starts_with("csc")) return;
    const std::vector<Index> shape = integer_attribute(group, is_old ? "h5sparse_shape" : "shape", 2);
    matrix = {label,         layout.starts_with("csr") ? Layout::by_rows : Layout::by_columns,
              shape[0],      shape[1],
              part("data"),  part("indices"),
              part("indptr")};
  });
  return matrix;
}

}  // namespace quinkit
