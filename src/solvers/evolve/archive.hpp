#pragma once

#include <bit>
#include <type_traits>
#include <vector>

#include "solvers/evolve/plan.hpp"

namespace quinkit::evolve {

/// Saves fields as 64-bit words, or restores them, so that one list of a class's fields serves both ways. The order
/// of such a list is part of the stored format.
class Archive {
 public:
  Archive() = default;
  explicit Archive(std::vector<Index> saved) : words_(std::move(saved)), is_restoring_(true) {}

  /// Takes numbers, vectors and classes with a member `archive`.
  template <class... Fields>
  void operator()(Fields&... fields) {
    (pass(fields), ...);
  }

  bool is_restoring() const { return is_restoring_; }
  const std::vector<Index>& words() const { return words_; }

 private:
  Index word(Index value) { return is_restoring_ ? words_.at(next_++) : words_.emplace_back(value); }

  void pass(double& field) { field = std::bit_cast<double>(word(std::bit_cast<Index>(field))); }
  void pass(Fitness& field) { (*this)(field.violation, field.value); }

  template <class T>
  void pass(std::vector<T>& field) {
    field.resize(word(std::ssize(field)));
    for (T& item : field) pass(item);
  }

  template <class T>
  void pass(T& field) {
    if constexpr (std::is_class_v<T>) {
      field.archive(*this);
    } else {
      field = static_cast<T>(word(static_cast<Index>(field)));
    }
  }

  std::vector<Index> words_;
  std::size_t next_ = 0;
  bool is_restoring_ = false;
};

}  // namespace quinkit::evolve
