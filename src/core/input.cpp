#include "core/input.hpp"

#include <bit>
#include <cstring>

#include "core/error.hpp"
#include "core/runtime.hpp"
#include "core/text.hpp"
#include "core/threads.hpp"
#include "core/transfer.hpp"

namespace quinkit {
namespace {

/// Magnitudes are ordered as their bits are, with NaN above infinity, and a maximum of integers vectorises.
template <class Bits>
struct LargestBits {
  static constexpr Bits without_sign = std::numeric_limits<Bits>::max();
  /// A GPU's thread takes several values, so that its loads overlap.
  static constexpr Index batch = 8;
  const char* values;
  Index count;

  KOKKOS_FUNCTION void widen(Index at, Bits& largest) const {
    Bits bits = 0;
    std::memcpy(&bits, __builtin_assume_aligned(values + at * sizeof(Bits), sizeof(Bits)), sizeof bits);
    bits &= without_sign;
    largest = bits > largest ? bits : largest;
  }

  KOKKOS_FUNCTION void operator()(Index item, Bits& largest) const {
    for (Index i = 0; i < batch; ++i) {
      const Index at = (item / 32 * batch + i) * 32 + item % 32;
      widen(at < count ? at : 0, largest);
    }
  }

  Bits on_device() const {
    Bits largest = 0;
    Kokkos::parallel_reduce("quinkit::largest_magnitude", Loop(0, divide_up(count, 32 * batch) * 32), *this,
                            Kokkos::Max<Bits>(largest));
    return std::max<Bits>(largest, 0);
  }

  Bits on_host() const {
    constexpr Index block = 1 << 17;
    std::vector<Bits> found(divide_up(count, block) + 1);
    for_each_block("quinkit::largest_magnitude", count, block, [&](Range some, int) {
      Bits largest = 0;
      for (Index at = some.begin; at < some.end; ++at) widen(at, largest);
      found[some.begin / block] = largest;
    });
    return *std::max_element(found.begin(), found.end());
  }
};

template <class Real, class Bits>
double largest_of(const void* values, Index bytes, bool on_gpu) {
  const LargestBits<Bits> search{static_cast<const char*>(values), bytes / Index{sizeof(Bits)}};
  return std::bit_cast<Real>(on_gpu ? search.on_device() : search.on_host());
}

Element real_part(Element element) {
  return {Element::Kind::real, element.kind == Element::Kind::complex ? element.bytes / 2 : element.bytes};
}

}  // namespace

double largest_magnitude(Element element, const void* values, Index count, bool on_gpu) {
  const auto largest = real_part(element).bytes == 4 ? largest_of<float, std::int32_t> : largest_of<double, Index>;
  return largest(values, count * element.bytes, on_gpu);
}

void Input::locate(const Communicator& comm, Index rows, Index columns) {
  const std::vector<Index> shapes = comm.gather_all(std::vector<Index>{rows, columns, values_ != nullptr ? 1 : 0});
  for (std::size_t at = 0; at < shapes.size(); at += 3) columns_ = std::max(columns_, shapes[at + 1]);
  for (std::size_t at = 0; at < shapes.size(); at += 3) {
    const Index count = shapes[at];
    const Index width = shapes[at + 1];
    if (count < 0 || width < 0 || (count > 0 && width > 0 && shapes[at + 2] == 0))
      refuse("{}: rank {} has a negative size, or no values", name(), at / 3);
    if (count > 0 && width != columns_)
      refuse("{}: rank {} has {}, and another has {}", name(), at / 3, counted(width, "column"), columns_);
    firsts_.push_back(firsts_.back() + count);
  }
  mine_ = {firsts_[comm.rank()], firsts_[comm.rank() + 1]};
}

bool Input::is_on_gpu() const { return memory_ == Memory::device && has_gpu(); }

std::string Input::row_name(Index row) const {
  return names_.row ? names_.row(row) : fmt::format("{}, row {}", name(), row);
}

std::string Input::column_name(Index column) const {
  return names_.column ? names_.column(column) : std::to_string(column);
}

void Input::require_values() const {
  if (total_rows() == 0 || columns_ == 0) refuse("{}: has no {}", name(), total_rows() == 0 ? "rows" : "columns");
}

void Input::require_beside(const Input& other, Index columns) const {
  if (firsts_ != other.firsts_) refuse("{}: must have as many rows on each rank as {}", name(), other.name());
  if (columns_ != columns) refuse("{}: has {}, and must have {}", name(), counted(columns_, "column"), columns);
}

double Input::require_finite(const Communicator& comm) const {
  double largest = HUGE_VAL;
  if (is_checked_) return largest;
  comm.together([&] {
    largest = largest_magnitude(element_, values_, mine_.size() * columns_, is_on_gpu());
    if (std::isfinite(largest)) return;
    const Array parts = Input(*this).take().as(real_part(element_));
    with_real(parts.element(), [&](auto zero) {
      const auto values = parts.values<decltype(zero)>();
      const auto bad = std::find_if(values.begin(), values.end(), [](double value) { return !std::isfinite(value); });
      const Index at = (bad - values.begin()) * parts.element().bytes / element_.bytes;
      refuse("{}, column {}: is {}; mend it", row_name(mine_.begin + at / columns_), column_name(at % columns_), *bad);
    });
  });
  return largest;
}

Array Input::take() {
  if (is_on_gpu() || my_bytes() == 0) return take_writable();
  // A borrowed array is only read.
  const std::shared_ptr<void> storage(release(), const_cast<void*>(values_));
  return Array::over(storage, element_, {total_rows(), columns_}, mine_);
}

Array Input::take_writable() {
  const Shape shape{total_rows(), columns_};
  if (is_given_up() && !is_on_gpu()) return Array::over(release(), element_, shape, mine_);
  Array copy = Array::distributed(element_, shape, mine_);
  const auto* const bytes = static_cast<const char*>(values_);
  if (is_on_gpu()) {
    copy_values<Host, Device>(copy.data<char>(), bytes, my_bytes());
    release();
  } else {
    for_each_block("quinkit::copy_input", my_bytes(), 1 << 21,
                   [&](Range some, int) { std::memcpy(copy.bytes() + some.begin, bytes + some.begin, some.size()); });
  }
  return copy;
}

}  // namespace quinkit
