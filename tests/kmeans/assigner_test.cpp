#include <KokkosKernels_config.h>

#include <set>

#include "kmeans/reference.hpp"
#include "solvers/kmeans/labelling.hpp"

namespace quinkit::test {
namespace {

using kmeans::Series;

struct Kind {
  const char* name;
  double (*shape)(double normal, Index row, Index column);
};

/// Each is hard on one part of the error bounds.
const Kind kinds[] = {
    {"normal", as_drawn},
    {"a grid full of ties", [](double normal, Index, Index) { return std::round(normal); }},
    {"far from the origin", [](double normal, Index, Index) { return 3e6 + normal; }},
    {"tight clusters far apart",
     [](double normal, Index row, Index) { return 1e4 * static_cast<double>(row % 3) + normal / 100; }},
    {"unequal columns", [](double normal, Index, Index column) { return normal * std::pow(10.0, column % 7 - 3); }},
    {"an outlier", [](double normal, Index row, Index) { return row == 1 ? 1e15 * normal : normal; }},
    {"so small that squares underflow", [](double normal, Index, Index) { return 1e-22 * normal; }},
    {"zeros", [](double, Index, Index) { return 0.0; }},
};

/// Pulls centroids towards rows: a few far, so that labels change, and the rest a little or not at all.
template <class T>
void move_centroids(Table<T>& centroids, const Table<T>& rows, Index round) {
  for (Index c = 0; c < centroids.rows(); ++c) {
    const T pull = (c + round) % 97 == 0 ? 1 : static_cast<T>(static_cast<double>(c % 3) * std::pow(0.1, round));
    for (Index column = 0; column < rows.columns; ++column) {
      T& value = centroids.values[c * rows.columns + column];
      value += pull * (rows.row((7 * c + round) % rows.rows())[column] - value);
    }
  }
}

template <class T>
void check_labels(const Kind& kind, Index row_count, Index columns, Index clusters) {
  INFO(kind.name << ", " << row_count << " rows, " << columns << " columns, k = " << clusters << ", " << sizeof(T)
                 << " bytes");
  const Table<T> rows = make_table<T>(row_count, columns, 1, kind.shape);
  Table<T> centroids = make_table<T>(clusters, columns, 2, kind.shape);
  const double magnitude = std::max(magnitude_of(rows), magnitude_of(centroids));
  const Range mine = world().my_share(row_count);
  kmeans::Labelling<T> tuned(share_of(world(), rows), Kernel::tuned, magnitude);
  kmeans::Labelling<T> portable(tuned.rows(), Kernel::portable, magnitude);
  Index round = 0;
  for (const Series series : {Series::single, Series::first, Series::next, Series::next, Series::next}) {
    INFO("round " << round);
    const std::vector<Label> expected = nearest_by_definition(rows, mine, centroids);
    std::vector<T> distances;
    distances.reserve(mine.size());
    for (Index i = 0; i < mine.size(); ++i)
      distances.push_back(kmeans::squared_distance(rows.row(mine.begin + i), centroids.row(expected[i]), columns));
    for (kmeans::Labelling<T>* labelling : {&tuned, &portable}) {
      INFO((labelling == &tuned ? "tuned" : "portable"));
      labelling->assign(upload(centroids.values.data(), clusters, columns), series);
      const bool same_labels = download(labelling->labels()) == expected;
      const bool same_distances = download(labelling->squared_distances()) == distances;
      CHECK(same_labels);
      CHECK(same_distances);
    }
    move_centroids(centroids, rows, round++);
  }
}

std::set<std::string>& seen_names() {
  static std::set<std::string> names;
  return names;
}

}  // namespace

TEST_CASE("the defined distance is the squared distance") {
  for (const Index columns : {1, 16, 17, 32, 100}) {
    const Table<float> pair = make_table<float>(2, columns, 3, as_drawn);
    double expected = 0;
    for (Index column = 0; column < columns; ++column)
      expected += std::pow(double{pair.row(0)[column]} - pair.row(1)[column], 2);
    CHECK(kmeans::squared_distance(pair.row(0), pair.row(1), columns) == Approx(expected).epsilon(1e-6));
  }
}

TEST_CASE("every kernel gives exactly the labels of the defined distance") {
  constexpr std::array<Index, 3> shapes[] = {{700, 1, 5},    {5000, 3, 40},  {3, 8, 2},      {3000, 8, 64},
                                             {600, 16, 256}, {300, 11, 33},  {400, 16, 700}, {900, 17, 1},
                                             {500, 33, 257}, {260, 130, 70}, {50, 777, 20},  {300, 2, 2000}};
  for (const Kind& kind : kinds) {
    for (const auto& [rows, columns, clusters] : shapes) {
      check_labels<float>(kind, rows, columns, clusters);
      check_labels<double>(kind, rows, columns, clusters);
    }
  }
}

TEST_CASE("the labels are the defined ones whatever room the bounds have") {
  const Index bytes_per_row = GENERATE(0, 12, 16, 24, 32, 56);
  const Table<float> rows = make_table<float>(500, 20, 1, as_drawn);
  Table<float> centroids = make_table<float>(250, 20, 2, as_drawn);
  kmeans::AssignerInput<float> input{rows.rows(), 20, rows.rows(), bytes_per_row * rows.rows(), 10};
  input.survey(rows.values);
  const auto assigner = kmeans::make_assigner(Kernel::tuned, input);
  const kmeans::Rows<float> all = share_of(alone(), rows);
  const Vector<Label> labels("labels", rows.rows());
  for (Index round = 0; round < 4; ++round) {
    const Matrix<float> uploaded = upload(centroids.values.data(), centroids.rows(), 20);
    assigner->start_pass(uploaded.data(), centroids.rows(), round == 0 ? Series::first : Series::next);
    assigner->assign({all.points().local(), 0, round > 0, labels.data()});
    CHECK(download(labels) == nearest_by_definition(rows, {0, rows.rows()}, centroids));
    move_centroids(centroids, rows, round);
  }
}

TEMPLATE_TEST_CASE("a search along a column that dwarfs the others gives the defined labels", "", float, double) {
  using T = TestType;
  struct Unused final : kmeans::Assigner<T> {
    void start_pass(const T* /*centroids*/, Index /*count*/, Series /*series*/) override {}
    void assign(const kmeans::LabelBlock<T>& /*block*/) override { FAIL_CHECK("the search was not chosen"); }
  };
  const Index clusters = GENERATE(1, 7, 200);
  const Index large = GENERATE(1, 2);
  const double stretch = GENERATE(300, 10);                     // for narrow windows and wide ones
  const auto shape = [&](double normal, Index, Index column) {  // whole numbers, so that there are ties
    return column == 8 || (column == 3 && large > 1) ? (column == 8 ? stretch : stretch / 30) * std::round(30 * normal)
                                                     : std::round(normal);
  };
  const Table<T> rows = make_table<T>(700, 33, 1, shape);
  const Table<T> centroids = make_table<T>(clusters, 33, 2, shape);
  kmeans::AssignerInput<T> input{rows.rows(), 33, rows.rows(), 0, 1e6};
  input.survey(rows.values);
  const auto assigner = kmeans::make_window_assigner<T>(input, std::make_unique<Unused>());
  const kmeans::Rows<T> all = share_of(alone(), rows);
  const Matrix<T> uploaded = upload(centroids.values.data(), clusters, 33);
  const Vector<Label> labels("labels", rows.rows());
  assigner->start_pass(uploaded.data(), clusters, Series::first);
  assigner->assign({all.points().local(), 0, false, labels.data()});
  CHECK(download(labels) == nearest_by_definition(rows, {0, rows.rows()}, centroids));
}

TEST_CASE("float64 rows far outside float32's range are labelled exactly") {
  check_labels<double>({"huge", [](double normal, Index, Index) { return 1e90 * normal; }}, 200, 40, 50);
  check_labels<double>({"tiny", [](double normal, Index, Index) { return 1e-160 * normal; }}, 200, 40, 50);
}

TEST_CASE("the portable kernel multiplies through the BLAS, and kernels carry the project's prefix") {
  namespace tools = Kokkos::Tools::Experimental;
  const Table<float> rows = make_table<float>(2000, 64, 1, as_drawn);
  kmeans::Labelling<float> labelling(share_of(alone(), rows), Kernel::portable, magnitude_of(rows));
  const Matrix<float> centroids = upload(rows.values.data(), 100, 64);
  tools::set_push_region_callback([](const char* name) { seen_names().insert(name); });
  tools::set_begin_parallel_for_callback(
      [](const char* name, std::uint32_t, std::uint64_t*) { seen_names().insert(name); });
  labelling.assign(centroids, Series::single);
  tools::set_push_region_callback(nullptr);
  tools::set_begin_parallel_for_callback(nullptr);

  CHECK(seen_names().contains("quinkit::kmeans::settle"));
  bool used_blas = false;
  for (const std::string& name : seen_names()) {
    used_blas = used_blas || name.starts_with("KokkosBlas::gemm[TPL");
    CHECK((name.starts_with("quinkit::") || name.starts_with("Kokkos")));
  }
#if defined(KOKKOSKERNELS_ENABLE_TPL_BLAS) || defined(KOKKOSKERNELS_ENABLE_TPL_CUBLAS)
  CHECK(used_blas);
#endif
}

}  // namespace quinkit::test
