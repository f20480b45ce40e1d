#pragma once

// Between the public types and those within.

#include <quinkit/solver.hpp>

#include "core/array.hpp"
#include "core/communicator.hpp"

namespace quinkit {

struct detail::Access {
  static const Communicator& comm(const Context& context) { return *context.comm_; }
  static Context context(const Communicator& comm) { return Context(std::make_shared<const Communicator>(comm)); }
  static Steps& steps(const SolverBase& solver) { return *solver.steps_; }

  template <class Result>
  static Solver<Result> solver(std::unique_ptr<Steps>&& steps, std::function<Result(const Pause&)> conclude) {
    return {std::move(steps), std::move(conclude)};
  }

  template <class Holder>
  static auto& contents(const Holder& holder) {
    return *holder.contents_;
  }

  template <class T>
  static std::shared_ptr<void>& storage(Values<T>& values) {
    return values.storage_;
  }

  /// Null if it is borrowed.
  template <class T>
  static std::shared_ptr<void>& owner(View<T>& view) {
    return view.owner_.storage_;
  }

  template <class T>
  static Values<T> values(const std::shared_ptr<void>& storage, Index size) {
    Values<T> values;
    values.storage_ = storage;
    values.size_ = size;
    return values;
  }
};

using detail::Access;

/// This rank's part of an array, in the same memory.
template <class T>
Values<T> values_of(const Array& array) {
  return Access::values<T>(array.storage(), array.rows().size() * array.row_bytes() / Index{sizeof(T)});
}

/// The way back.
template <class T>
Array array_of(Values<T> values, const Shape& shape, Range my_rows) {
  return Array::over(Access::storage(values), element_of<T>, shape, my_rows);
}

/// This rank's rows of an array, which is left without values.
template <class T>
View<T> give_up(Array& array) {
  View<T> view(values_of<T>(array), array.rows().size(), array.row_bytes() / Index{sizeof(T)});
  array = array.without_values();
  return view;
}

}  // namespace quinkit
