#include "solvers/neighbors/exact/exact.hpp"

namespace quinkit::neighbors {
namespace {

/// Above any similarity.
constexpr double closed = 2;

struct SetCutoffs {
  Layout layout;
  const Index* starts;
  const double* squares;
  const List* lists;
  const Match* matches;
  Wanted wanted;
  double lowest_floor;
  Cutoffs cutoffs;

  KOKKOS_FUNCTION void operator()(Index query) const {
    const auto size = static_cast<double>(starts[query + 1] - starts[query]);
    const bool is_full = wanted.count > 0 && lists[query].size == wanted.count;
    double floor = is_full ? matches[lists[query].begin + wanted.count - 1].score : lowest_floor;
    const bool is_empty = layout.value_bytes == 0 ? size == 0 : squares[query] == 0;
    if (is_empty || floor >= 1 || (is_full && wanted.threshold > 0)) floor = closed;
    cutoffs.floors[query] = floor;
    const double slope = floor / (1 + floor) * (1 - 1e-6);  // shared / (a + b - shared) > floor, solved for shared
    cutoffs.slopes[query] = static_cast<float>(slope);
    // The filter's product and the defined one each round once for each term, and no term is larger than the lengths.
    const double slack = 2 * size * (layout.feature_bytes == 0 && layout.value_bytes == 8 ? 0x1p-52 : 0x1p-23) + 1e-6;
    double base = layout.value_bytes == 0 ? slope * size : floor - slack;
    // A fraction above the floor is above it by at least twice this, so the many ties of small sets do not pass.
    if (layout.value_bytes == 0 && is_full) base += slope / (2 * size);
    if (layout.feature_bytes == 0) base *= std::sqrt(squares[query]);
    cutoffs.bases[query] = floor == closed ? INFINITY : static_cast<float>(base);
  }
};

/// Drops the scores below a threshold, and with `levels` makes the others equal, so that the lowest rows come first.
struct ApplyThreshold {
  const List* lists;
  Match* matches;
  double threshold;
  bool levels;

  KOKKOS_FUNCTION void operator()(Index item, Warp warp, Scratch /*scratch*/) const {
    warp.each(lists[item].size, [&](int at) {
      double& score = matches[lists[item].begin + at].score;
      score = score < threshold ? 0 : levels ? threshold : score;
    });
  }
};

Index room_for(Index count) { return std::max<Index>(512, 3 * count); }

/// Sends each query's best to its own rank, which keeps the best of all.
void merge_at_home(const Communicator& comm, HostLists& found, const std::vector<Row>& which, Index count,
                   HostLists& merged) {
  std::vector<Match> padded(found.lists.size() * count, Match{0, no_row});
  for (Index query = 0; query < std::ssize(found.lists); ++query)
    std::ranges::copy(found.of(found.lists[query]), &padded[query * count]);
  const std::vector<Match> received =
      Exchange(comm, comm.gather_all(std::vector<Index>(1, std::ssize(which)))).send(padded, count);
  for (Index query = 0; query < std::ssize(which); ++query) {
    std::vector<Match> matches;
    for (Index rank = 0; rank < comm.size(); ++rank) {
      const Match* const first = &received[(rank * std::ssize(which) + query) * count];
      std::copy_if(first, first + count, std::back_inserter(matches),
                   [](const Match& match) { return match.row != no_row; });
    }
    std::sort(matches.begin(), matches.end(), comes_before);
    matches.resize(std::min(count, std::ssize(matches)));
    merged.lists.push_back(List{std::ssize(merged.matches), static_cast<int>(matches.size()), which[query]});
    merged.matches.insert(merged.matches.end(), matches.begin(), matches.end());
  }
}

}  // namespace

ExactScan::ExactScan(const SharedRows& data, const SharedRows& queries, const std::vector<Row>& which, Wanted wanted,
                     Kernel kernel, const Postings* postings)
    : data_(data),
      wanted_(wanted),
      kernel_(kernel),
      queries_(gather_rows(data.comm(), queries.select(which))),
      capacity_(room_for(wanted.count)),
      floors_(queries_.count()),
      bases_(queries_.count()),
      slopes_(queries_.count()) {
  for (const Row row : which) selves_.push_back(&queries == &data ? data.first() + row : no_row);
  selves_ = data.comm().gather_all(selves_);
  if (const std::optional<HostLists> candidates =
          postings != nullptr ? postings->candidates(queries_, selves_) : std::nullopt) {
    lists_.assign(*candidates);
    score_locally(queries_, data.local(), data.first(), lists_, kernel);
    keep_best(lists_, wanted.count, kernel);
    scanned_ = data.local().count();
    return;
  }
  filter_ = queries_.layout.is_dense() ? make_dense_filter(queries_) : make_sparse_filter(queries_);
  selves_on_device_.assign(selves_);
  for (Row query = 0; query < queries_.count(); ++query)
    kept_.push_back(List{query * (wanted.count + capacity_), 0, query});
  lists_.lists.assign(kept_);
  lists_.matches.resize(queries_.count() * (wanted.count + capacity_));
}

void ExactScan::set_cutoffs() {
  Kokkos::parallel_for("quinkit::neighbors::set_cutoffs", Loop(0, queries_.count()),
                       SetCutoffs{queries_.layout, queries_.starts.data(), queries_.squares.data(), lists_.lists.data(),
                                  lists_.matches.data(), wanted_, std::nextafter(wanted_.threshold, 0.0),
                                  Cutoffs{floors_.data(), bases_.data(), slopes_.data()}});
}

/// Returns false if some list had too little capacity. Sets the size of the next chunk from how many were found.
bool ExactScan::collect(Range rows) {
  lists_.lists.assign(kept_);
  const Rows loaded = data_.stored() != nullptr ? data_.select(rows_of(rows)) : Rows();
  const Index before = data_.stored() != nullptr ? rows.begin : 0;
  const Rows& held = data_.stored() != nullptr ? loaded : data_.local();
  const auto first = static_cast<Row>(data_.first() + before);
  // A low threshold rules out little by a prefix, and has many finds to score again.
  const double threshold = queries_.layout.is_sets() && wanted_.threshold >= 0.5 ? wanted_.threshold : 0;
  filter_->run(held, Range{rows.begin - before, rows.end - before},
               MatchSink{static_cast<int>(queries_.count()), Cutoffs{floors_.data(), bases_.data(), slopes_.data()},
                         selves_on_device_.data(), first, lists_.lists.data(), lists_.matches.data(),
                         static_cast<int>(wanted_.count + capacity_), threshold});
  std::vector<List> fresh = lists_.lists.to_vector();
  Index most = 0;
  for (std::size_t query = 0; query < fresh.size(); ++query) {
    fresh[query].begin += kept_[query].size;
    most = std::max<Index>(most, fresh[query].size -= kept_[query].size);
  }
  if (2 * most <= capacity_) chunk_ = std::min<Index>(2 * rows.size(), is_host<Device> ? 1 << 15 : 1 << 20);
  if (most > capacity_) chunk_ = std::max(capacity_, rows.size() / 4);
  if (most > capacity_) return false;
  fresh_.assign(fresh);
  if (most > 0 && (!queries_.layout.is_sets() || threshold > 0))
    score_locally(queries_, held, first, Lists{fresh_, lists_.matches}, kernel_);
  return true;
}

bool ExactScan::advance() {
  if (wanted_.count == 0) lists_.lists.assign(kept_);
  if (scanned_ == data_.mine().size()) return false;
  set_cutoffs();
  const std::vector<double> floors = floors_.to_vector();
  if (std::count(floors.begin(), floors.end(), closed) == std::ssize(floors)) return false;
  Range rows;
  do {
    rows = Range{scanned_, std::min(scanned_ + chunk_, data_.mine().size())};
    if (data_.stored() != nullptr) rows.end = rows.begin + data_.block_of(rows_of(rows));
  } while (!collect(rows));
  scanned_ = rows.end;
  if (wanted_.threshold > 0) {
    WarpLauncher().run("quinkit::neighbors::apply_threshold", fresh_.size(), {},
                       ApplyThreshold{fresh_.data(), lists_.matches.data(), wanted_.threshold, wanted_.count > 0});
  }
  keep_best(lists_, wanted_.count > 0 ? wanted_.count : capacity_, kernel_);
  if (wanted_.count > 0) kept_ = lists_.lists.to_vector();
  return true;
}

Index exact_block_size(double mean_query_size, Index count) {
  const auto by_entries = static_cast<Index>(0x1p20 / (mean_query_size + 1));
  return std::clamp<Index>(std::min(by_entries, (1 << 21) / (count + room_for(count))), 16, 1024);
}

HostLists search_exactly(const SharedRows& data, const SharedRows& queries, const std::vector<Row>& which,
                         Wanted wanted, Kernel kernel, const Pause& pause, const Postings* postings) {
  const Communicator& comm = data.comm();
  const Index rounds = divide_up(comm.total(std::ssize(which)), exact_block_size(queries.mean_size(), wanted.count));
  HostLists merged;
  for_each_round(which, rounds, [&](const std::vector<Row>& some) {
    ExactScan scan(data, queries, some, wanted, kernel, postings);
    while (comm.any(scan.advance())) pause();
    HostLists found = scan.lists().to_host();
    merge_at_home(comm, found, some, wanted.count, merged);
  });
  return merged;
}

void scan_for_pairs(const SharedRows& data, const SharedRows& queries, const std::vector<Row>& which, double threshold,
                    Kernel kernel, const std::function<void(const std::vector<Pair>&)>& take) {
  const Communicator& comm = data.comm();
  const Index rounds = divide_up(comm.total(std::ssize(which)), exact_block_size(queries.mean_size(), 0));
  for_each_round(which, rounds, [&](const std::vector<Row>& some) {
    ExactScan scan(data, queries, some, Wanted{0, threshold}, kernel);
    std::vector<Row> numbers = some;
    for (Row& number : numbers) number += queries.first();
    numbers = comm.gather_all(numbers);
    while (comm.any(scan.advance())) {
      HostLists found = scan.lists().to_host();
      std::vector<Pair> pairs;
      for (const List& list : found.lists) {
        for (const Match& match : found.of(list))
          pairs.push_back(Pair{Edge{numbers[list.query], match.row}, match.score});
      }
      take(pairs);
    }
  });
}

}  // namespace quinkit::neighbors
