#pragma once

#include <map>
#include <vector>

#include "core/communicator.hpp"
#include "io/rewrite/value.hpp"

namespace quinkit {

/// The columns of rows whose format does not declare them, as CSV and Parquet need to know beforehand.
class RowSchema {
 public:
  struct Type {
    enum class Form { plain, list, record };

    /// Its child of this name, which is made if it is new. A list has one, without a name.
    Type& child(std::string_view child_name);
    /// To a type that holds both; if there is no other, to text.
    void widen(Form other_form, Value::Kind other_kind);

    std::string name;
    Form form = Form::plain;
    Value::Kind kind = Value::Kind::null;
    std::vector<Type> children;
    std::map<std::string, std::size_t, std::less<>> places;
    /// Set if values of several kinds made it text.
    bool is_mixed = false;
    /// Set if it has an integer that float64 would round.
    bool has_large_integer = false;
  };

  void add(std::span<const Value> row);
  /// Columns stay in the order in which they first occur.
  void add(const RowSchema& later);
  /// Adds those of all ranks, and makes each column that Parquet could not hold one of JSON text. Collective.
  void settle(const Communicator& comm);

  const std::vector<Type>& columns() const { return root_.children; }
  std::size_t place_of(std::string_view name) const;

 private:
  Type root_;
};

}  // namespace quinkit
