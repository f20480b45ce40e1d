#include <KokkosBlas3_gemm.hpp>

#include "solvers/neighbors/exact/filter.hpp"

namespace quinkit::neighbors {
namespace {

template <class V>
struct ScanProducts {
  const V* all_products;
  const double* squares;
  Index first;
  MatchSink sink;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch /*scratch*/) const {
    const Index row = first + item;
    if (squares[row] == 0) return;
    const V* const products = all_products + item * sink.queries;
    const auto length = static_cast<float>(std::sqrt(squares[row]));
    const float* const bases = sink.cutoffs.bases;
    sink.sweep(
        warp, [&](int query) { return static_cast<float>(products[query]) > bases[query] * length; },
        [&](int query) { sink.add(query, row, 0); });
  }
};

template <class V>
class DenseFilter final : public Filter {
 public:
  explicit DenseFilter(Rows queries) : queries_(std::move(queries)) {}

  void run(const Rows& data, Range rows, const MatchSink& sink) override {
    constexpr Index tile = is_host<Device> ? 2048 : 32768;
    const Index columns = data.layout.columns;
    const Matrix<V> queries(reinterpret_cast<V*>(queries_.values.data()), queries_.count(), columns);
    products_.resize(std::min(tile, data.count()) * queries_.count());
    for (Index first = rows.begin; first < rows.end; first += tile) {
      const Index count = std::min(tile, rows.end - first);
      const Matrix<V> some(reinterpret_cast<V*>(data.values.data()) + first * columns, count, columns);
      KokkosBlas::gemm("N", "T", V{1}, some, queries, V{0}, Matrix<V>(products_.data(), count, queries_.count()));
      WarpLauncher().run("quinkit::neighbors::scan_products", count, {},
                         ScanProducts<V>{products_.data(), data.squares.data(), first, sink});
    }
  }

 private:
  Rows queries_;
  DeviceArray<V> products_;
};

}  // namespace

std::unique_ptr<Filter> make_dense_filter(const Rows& queries) {
  if (queries.layout.value_bytes == 4) return std::make_unique<DenseFilter<float>>(queries);
  return std::make_unique<DenseFilter<double>>(queries);
}

}  // namespace quinkit::neighbors
