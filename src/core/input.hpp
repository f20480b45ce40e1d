#pragma once

#include <utility>
#include "core/access.hpp"

namespace quinkit {

/// A caller's view, once the ranks know of each other's rows.
class Input {
 public:
  Input() = default;
  /// `name` serves if the view has none. Refuses ranks that disagree about the columns. Collective.
  template <class T>
  Input(const Communicator& comm, View<T> view, const char* name)
      : element_(element_of<T>),
        values_(view.values),
        owner_(std::move(Access::owner(view))),
        memory_(view.memory),
        is_checked_(view.is_checked),
        names_(std::move(view.names)) {
    if (names_.whole.empty()) names_.whole = name;
    locate(comm, view.rows, view.columns);
  }

  Element element() const { return element_; }
  Index columns() const { return columns_; }
  Range mine() const { return mine_; }
  Index total_rows() const { return firsts_.back(); }
  /// Each rank's first row, and last their number.
  const std::vector<Index>& firsts() const { return firsts_; }
  Index my_bytes() const { return mine_.size() * columns_ * element_.bytes; }
  const void* values() const { return values_; }
  bool is_on_gpu() const;
  bool is_given_up() const { return owner_ != nullptr; }
  bool is_checked() const { return is_checked_; }

  const std::string& name() const { return names_.whole; }
  std::string row_name(Index row) const;
  std::string column_name(Index column) const;

  // These refuse on all ranks.
  void require_values() const;
  /// With so many columns, and on each rank as many rows as `other` has there.
  void require_beside(const Input& other, Index columns) const;
  /// Gives this rank's largest magnitude, or infinity if the values were checked before and so are not read.
  /// Collective.
  double require_finite(const Communicator& comm) const;

  // After these the input no longer keeps its values alive, and only its shape and its names may be used.
  /// What keeps them alive, if they were given up.
  std::shared_ptr<void> release() { return std::exchange(owner_, nullptr); }
  /// Not to be changed.
  Array take();
  /// The solver's own: a copy, unless they were given up.
  Array take_writable();
  /// All ranks' rows. Collective.
  template <class T>
  std::vector<T> take_all(const Communicator& comm) {
    return comm.gather_all(take().to_vector<T>());
  }

 private:
  void locate(const Communicator& comm, Index rows, Index columns);

  Element element_;
  const void* values_ = nullptr;
  std::shared_ptr<void> owner_;
  Memory memory_ = Memory::host;
  bool is_checked_ = false;
  Names names_;
  Index columns_ = 0;
  Range mine_;
  std::vector<Index> firsts_{0};
};

/// The largest magnitude among real numbers, or among the parts of complex ones; NaN if one is.
double largest_magnitude(Element element, const void* values, Index count, bool on_gpu);

}  // namespace quinkit
