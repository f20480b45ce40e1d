#include "solvers/neighbors/rows.hpp"

#include <numeric>

#include "core/fixed_point.hpp"
#include "solvers/neighbors/cpu/kernels.hpp"
#include "solvers/neighbors/similarity.hpp"

namespace quinkit::neighbors {
namespace {

template <class Typed>
struct Rescale {
  Typed rows;
  typename Typed::Value* all_values;

  KOKKOS_FUNCTION void operator()(Index row, Warp warp, Scratch /*scratch*/) const {
    using V = typename Typed::Value;
    using Bits = std::conditional_t<sizeof(V) == 4, std::int32_t, Index>;
    V* const values = all_values + rows.starts[row];
    Bits top = 0;  // magnitudes are ordered as their bits are, and a maximum of integers vectorises
    warp.each(rows.size(row), [&](int at) {
      const V magnitude = std::abs(values[at]);
      Bits bits = 0;
      std::memcpy(&bits, &magnitude, sizeof bits);
      top = bits > top ? bits : top;
    });
    top = warp.max(top);
    V largest = 0;
    std::memcpy(&largest, &top, sizeof top);
    double factor = scale_below_one(largest);
    if constexpr (!Typed::is_dense) {
      Index squares = 0;
      warp.each(rows.size(row), [&](int at) {
        squares += static_cast<Index>(values[at] * factor * (values[at] * factor) * 0x1p31) + 1;
      });
      factor *= scale_below_one(std::sqrt(static_cast<double>(warp.sum(squares)) * 0x1p-31));
    }
    warp.each(rows.size(row), [&](int at) { values[at] = static_cast<V>(values[at] * factor); });
  }
};

template <class Typed>
struct Measure {
  Typed rows;
  double* squares;

  KOKKOS_FUNCTION void operator()(Index row, Warp warp, Scratch /*scratch*/) const {
    const auto* const values = rows.values_of(row);
    if constexpr (Typed::is_dense) {
      squares[row] = rows.is_euclidean ? squared_distance<typename Typed::Value>(warp, values, nullptr, rows.size(row))
                                       : dense_product(warp, values, values, rows.size(row));
    } else {
      Index sum = 0;
      warp.each(rows.size(row), [&](int at) { sum += fixed_product(values[at], values[at]); });
      squares[row] = static_cast<double>(warp.sum(sum)) / fixed_one;
    }
  }
};

template <class Typed>
struct CopyRows {
  Typed from;
  const Row* which;
  const Index* starts;
  typename Typed::Feature* features;
  typename Typed::Value* values;
  double* squares;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch /*scratch*/) const {
    const Row row = which[item];
    if constexpr (!Typed::is_dense) copy(warp, from.features_of(row), features + starts[item], from.size(row));
    if constexpr (!Typed::is_sets) {
      copy(warp, from.values_of(row), values + starts[item], from.size(row));
      squares[item] = from.squares[row];
    }
  }

  template <class T>
  KOKKOS_FUNCTION static void copy(Warp warp, const T* source, T* target, int size) {
    warp.each(size, [&](int at) { target[at] = source[at]; });
  }
};

template <class T>
void send_values(const Exchange& exchange, const DeviceArray<T>& from, const DeviceArray<T>& into, Index record_bytes) {
  if constexpr (is_host<Device>) return exchange.send(from.data(), into.data(), record_bytes);
  const std::vector<T> received = exchange.send(from.to_vector(), record_bytes / Index{sizeof(T)});
  into.copy_in(0, received.data(), into.size());
}

}  // namespace

Rows::Rows(Layout of_layout, const std::vector<Index>& sizes) : layout(of_layout) {
  set_sizes(sizes);
  features.resize(entries() * layout.feature_bytes);
  values.resize(entries() * layout.value_bytes);
  squares.resize(layout.is_sets() ? 0 : count());
}

std::vector<Index> Rows::sizes() const {
  std::vector<Index> all(count());
  for (Index row = 0; row < count(); ++row) all[row] = size(row);
  return all;
}

void Rows::set_sizes(const std::vector<Index>& sizes) {
  host_starts = starts_of(sizes);
  starts.assign(host_starts);
}

void Rows::rescale() const {
  with_types(layout, [&](auto types) {
    using Typed = decltype(types);
    if constexpr (!Typed::is_sets) {
      WarpLauncher().run("quinkit::neighbors::rescale", count(), {},
                         Rescale<Typed>{as(types), reinterpret_cast<typename Typed::Value*>(values.data())});
    }
  });
}

void Rows::measure() {
  if (layout.is_sets()) return;
  squares.resize(count());
  if constexpr (is_host<Device>) {
    if (layout.is_dense() && !layout.is_euclidean) return cpu::measure_dense(*this);
  }
  with_types(layout, [&](auto types) {
    using Typed = decltype(types);
    if constexpr (!Typed::is_sets)
      WarpLauncher().run("quinkit::neighbors::measure", count(), {}, Measure<Typed>{as(types), squares.data()});
  });
}

double Rows::largest_square() const {
  const std::vector<double> all = squares.to_vector();
  return all.empty() ? 0 : std::ranges::max(all);
}

std::vector<std::uint64_t> Rows::host_features() const {
  const std::vector<char> narrow = features.to_vector();
  std::vector<std::uint64_t> wide(entries());
  const Index width = layout.feature_bytes;
  for (Index at = 0; at < entries(); ++at) std::memcpy(&wide[at], &narrow[at * width], width);
  return wide;
}

void Rows::widen() {
  if (layout.feature_bytes != 4) return;
  const std::vector<std::uint64_t> wide = host_features();
  layout.feature_bytes = 8;
  features = DeviceArray<char>(entries() * 8);
  features.copy_in(0, reinterpret_cast<const char*>(wide.data()), features.size());
}

Rows Rows::select(const std::vector<Row>& which) const {
  std::vector<Index> sizes(which.size());
  for (std::size_t item = 0; item < which.size(); ++item) sizes[item] = size(which[item]);
  Rows chosen(layout, sizes);
  const DeviceArray<Row> on_device(which);
  with_types(layout, [&](auto types) {
    using Typed = decltype(types);
    WarpLauncher().run(
        "quinkit::neighbors::select_rows", chosen.count(), {},
        CopyRows<Typed>{as(types), on_device.data(), chosen.starts.data(),
                        reinterpret_cast<typename Typed::Feature*>(chosen.features.data()),
                        reinterpret_cast<typename Typed::Value*>(chosen.values.data()), chosen.squares.data()});
  });
  return chosen;
}

Rows send_rows(const Communicator& comm, const Rows& rows, const std::vector<Index>& counts) {
  std::vector<Index> entries;
  entries.reserve(counts.size());
  Index first = 0;
  for (const Index count : counts) {
    entries.push_back(rows.host_starts[first + count] - rows.host_starts[first]);
    first += count;
  }
  const Exchange by_row(comm, counts);
  const Exchange by_entry(comm, entries);
  Rows received(rows.layout, by_row.send(rows.sizes()));
  send_values(by_entry, rows.features, received.features, rows.layout.feature_bytes);
  send_values(by_entry, rows.values, received.values, rows.layout.value_bytes);
  send_values(by_row, rows.squares, received.squares, rows.layout.is_sets() ? 0 : sizeof(double));
  return received;
}

Rows concatenate(const std::vector<Rows>& parts) {
  std::vector<Index> sizes;
  for (const Rows& part : parts) {
    for (Index row = 0; row < part.count(); ++row) sizes.push_back(part.size(row));
  }
  Rows all(parts.front().layout, sizes);
  const auto join = [&](auto member) {
    auto* next = (all.*member).data();
    for (const Rows& part : parts) {
      copy_values<Device, Device>(next, (part.*member).data(), (part.*member).size());
      next += (part.*member).size();
    }
  };
  join(&Rows::features);
  join(&Rows::values);
  join(&Rows::squares);
  return all;
}

Rows gather_rows(const Communicator& comm, const Rows& rows) {
  if (comm.size() == 1) return rows;
  Rows all;
  all.layout = rows.layout;
  all.set_sizes(comm.gather_all(rows.sizes()));
  all.features.assign(comm.gather_all(rows.features.to_vector()));
  all.values.assign(comm.gather_all(rows.values.to_vector()));
  all.squares.assign(comm.gather_all(rows.squares.to_vector()));
  return all;
}

std::vector<Row> rows_of(Range rows) {
  std::vector<Row> all(rows.size());
  std::iota(all.begin(), all.end(), rows.begin);
  return all;
}

}  // namespace quinkit::neighbors
