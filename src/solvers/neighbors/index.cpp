#include <quinkit/neighbors.hpp>

#include "core/device_input.hpp"
#include "solvers/neighbors/dense/search.hpp"
#include "solvers/neighbors/intake.hpp"
#include "solvers/neighbors/matches/matches.hpp"
#include "solvers/neighbors/saved_index.hpp"
#include "solvers/neighbors/search.hpp"

namespace quinkit::neighbors {

/// An index's rows between two additions, which the solvers that search them share.
struct Snapshot {
  SharedRows rows;
  std::shared_ptr<KeptTables> tables;
  std::shared_ptr<const SavedCells> cells;
};

struct IndexContents {
  void add(Rows rows) {
    if (size > 0) check_like(rows.layout, "the rows");
    const Index count = comm.total(rows.count());
    check_room(count);
    if (snapshot) batches.push_back(snapshot->rows.local());
    snapshot.reset();
    size += count;
    layout = rows.layout;
    batches.push_back(std::move(rows));
  }

  void check_room(Index count) const {
    if (size + count > std::numeric_limits<Row>::max())
      refuse("an index takes {} rows", std::numeric_limits<Row>::max());
  }

  /// Gives them and the index's own rows features of one width.
  std::unique_ptr<SharedRows> take_queries(Data data) {
    Rows queries = take_rows(comm, std::move(data), metric, "the queries");
    SharedRows& own = current()->rows;
    check_like(queries.layout, "the queries");
    if (queries.layout.feature_bytes != own.local().layout.feature_bytes) {
      comm.together([&] {
        queries.widen();
        own.widen();
      });
    }
    return std::make_unique<SharedRows>(comm, std::move(queries));
  }

  void check_like(Layout other, const char* name) const {
    if (other.columns == layout.columns && other.value_bytes == layout.value_bytes) return;
    refuse("{}: must have the form, the columns and the type of value that the index has", name);
  }

  /// Batches are merged only now, so that many additions take linear time.
  const std::shared_ptr<Snapshot>& current() {
    if (size == 0) refuse("the index has no rows; add some first");
    if (!snapshot)
      snapshot =
          std::make_shared<Snapshot>(Snapshot{SharedRows(comm, merge_batches(comm, std::exchange(batches, {})))});
    return snapshot;
  }

  Communicator comm;
  Metric metric;
  Index size = 0;
  Layout layout;
  std::vector<Rows> batches;
  std::shared_ptr<Snapshot> snapshot;
};

namespace {

template <class Result>
class SearchSteps final : public Steps {
 public:
  SearchSteps(IndexContents& index, std::unique_ptr<SharedRows> queries, const Options& options,
              std::optional<double> threshold, std::shared_ptr<const std::vector<double>> priorities)
      : Steps(index.comm, "neighbors"), index_(index.current()), queries_(std::move(queries)) {
    std::shared_ptr<KeptTables> kept = index_->tables;
    if (threshold && kept && !kept->duplicates) kept.reset();
    const Layout layout = index_->rows.local().layout;
    const SavedCells* const cells = index_->cells.get();
    const Index partitions = cells != nullptr ? std::ssize(cells->centroids) / layout.columns : 0;
    const bool is_dense = layout.is_dense() && !kept && takes_partitions(options, index.metric, partitions);
    spec_ = is_dense ? dense_spec_of(options, threshold, index.metric, partitions)
                     : spec_of(options, threshold, index.metric, index.size, kept ? &kept->hashing : nullptr);
    spec_.priorities = std::move(priorities);
    if (threshold && kept) spec_.earlier = kept->duplicates;
    if (threshold && is_dense && cells != nullptr) spec_.earlier = cells->duplicates;
    if (is_dense) {
      search_ = &dense_.emplace(index_->rows, asked(), spec_, index_->cells);
    } else {
      search_ = &hashed_.emplace(index_->rows, asked(), spec_, kept);
    }
    keeps_tables_ = options.keep_tables && (!kept || kept->hashing.rows < index.size);
  }

  std::string problem() const override {
    return fmt::format("a search of {} rows for {} queries, with {} neighbors or the threshold {}{}",
                       index_->rows.total(), queries_ ? queries_->total() : 0, spec_.neighbors,
                       spec_.threshold.value_or(0), spec_.keeps_index ? ", keeping its tables" : "");
  }
  bool has_work() const override { return search_->has_work(); }
  void step(const Pause& pause) override { search_->step(pause); }
  Arrays state() override { return search_->state(); }
  Arrays settled_state() override { return search_->settled_state(); }
  Progress progress() const override { return search_->progress(); }

  void restore(const SavedState& saved) override {
    if (dense_ && !dense::DenseSearch::can_restore(saved)) {  // format version 1 hashed dense rows too
      search_ = &hashed_.emplace(index_->rows, asked(), spec_, nullptr);
      dense_.reset();
    }
    search_->restore(saved);
  }

  Result conclude(const Pause& pause) {
    Result result = std::get<Result>(search_->answers().conclude(pause));
    result.method = Method{search_->scheme(), spec_.recall};
    if (spec_.recall)
      result.method.recall = search_->scheme().is_exact() ? 1 : search_->answers().measure_recall(pause);
    if (keeps_tables_) {
      index_->tables = hashed_ ? hashed_->tables() : nullptr;
      index_->cells = dense_ ? dense_->cells() : nullptr;
    }
    return result;
  }

 private:
  const SharedRows& asked() const { return queries_ ? *queries_ : index_->rows; }

  std::shared_ptr<Snapshot> index_;
  SearchSpec spec_;
  bool keeps_tables_ = false;
  /// Null if the index's own rows are the queries.
  std::unique_ptr<SharedRows> queries_;
  /// One of these two.
  std::optional<Search> hashed_;
  std::optional<dense::DenseSearch> dense_;
  SearchMethod* search_ = nullptr;
};

}  // namespace

NeighborIndex::NeighborIndex(const Context& context, Metric metric)
    : contents_(std::make_unique<IndexContents>(IndexContents{Access::comm(context), metric})) {}
NeighborIndex::NeighborIndex(NeighborIndex&&) noexcept = default;
NeighborIndex& NeighborIndex::operator=(NeighborIndex&&) noexcept = default;
NeighborIndex::~NeighborIndex() = default;

Metric NeighborIndex::metric() const { return contents_->metric; }

Index NeighborIndex::size() const { return contents_->size; }

void NeighborIndex::add(Data rows) {
  const Region region(contents_->comm, "quinkit::neighbors::add");
  contents_->add(take_rows(contents_->comm, std::move(rows), metric(), "the rows"));
}

Solver<Neighbors> NeighborIndex::start_search(const Options& options, std::optional<Data> queries) {
  const Region region(contents_->comm, "quinkit::neighbors::start");
  return make_solver<SearchSteps<Neighbors>>(
      *contents_, queries ? contents_->take_queries(std::move(*queries)) : nullptr, options, std::nullopt, nullptr);
}

Solver<Duplicates> NeighborIndex::start_duplicates(double threshold, const Options& options,
                                                   OptionalView<double> priorities) {
  const Communicator& comm = contents_->comm;
  const Region region(comm, "quinkit::neighbors::start");
  std::shared_ptr<std::vector<double>> mine;
  if (priorities) {
    Input input(comm, std::move(*priorities), "the priorities");
    if (input.total_rows() != size() || input.columns() != 1)
      refuse("{}: must be one number for each of the index's {} rows", input.name(), size());
    mine = std::make_shared<std::vector<double>>(
        reshare<double>(comm, input.take().values<double>(), input.mine().begin, contents_->current()->rows.mine()));
  }
  return make_solver<SearchSteps<Duplicates>>(*contents_, nullptr, options, threshold, mine);
}

Solver<Matches> NeighborIndex::start_matches(double threshold, const Options& options, Data queries) {
  const Region region(contents_->comm, "quinkit::neighbors::start");
  const std::shared_ptr<Snapshot> index = contents_->current();
  return find_matches({index, &index->rows}, contents_->take_queries(std::move(queries)), metric(), threshold, options);
}

SavedIndex save_index(const NeighborIndex& index) {
  const Snapshot& snapshot = *Access::contents(index).current();
  const SharedRows& all = snapshot.rows;
  const Rows& rows = all.local();
  const Layout layout = rows.layout;
  const Index first = all.comm().total_before(rows.entries());
  const Shape shape = layout.is_dense() ? Shape{all.total(), layout.columns} : Shape{all.comm().total(rows.entries())};
  const Range mine = layout.is_dense() ? all.mine() : Range{first, first + rows.entries()};
  SavedIndex saved;
  if (!layout.is_dense() && all.stored() == nullptr) {
    saved.sizes = Array::distributed(element_of<Index>, Shape{all.total()}, all.mine());
    std::ranges::copy(rows.sizes(), saved.sizes->data<Index>());
    saved.features = rows.features.to_array(Element{Element::Kind::integer, layout.feature_bytes}, shape, mine);
  }
  if (!layout.is_sets())
    saved.values = rows.values.to_array(Element{Element::Kind::real, layout.value_bytes}, shape, mine);
  if (const KeptTables* const tables = snapshot.tables.get()) saved.keys = SavedKeys{tables->hashing, tables->keys};
  saved.cells = snapshot.cells;
  return saved;
}

void load_rows(NeighborIndex& index, Data rescaled) {
  IndexContents& contents = Access::contents(index);
  contents.add(take_rows(contents.comm, std::move(rescaled), contents.metric, "the index", true));
}

void load_sets(NeighborIndex& index, std::shared_ptr<const StoredSets> sets, Workspace workspace) {
  IndexContents& contents = Access::contents(index);
  const Index count = contents.comm.total(sets->count());
  contents.check_room(count);
  contents.size = count;
  contents.snapshot =
      std::make_shared<Snapshot>(Snapshot{SharedRows(contents.comm, std::move(sets), std::move(workspace))});
}

void load_keys(NeighborIndex& index, SavedKeys saved) {
  Snapshot& snapshot = *Access::contents(index).current();
  const Array all = saved.keys;
  const Array mine =
      Array::in_parts(all.element(), all.shape(), overlap(snapshot.rows.mine(), Range{0, all.total_rows()}),
                      [all](Range rows) { return all.part(rows); });
  snapshot.tables = std::make_shared<KeptTables>(KeptTables{saved.hashing, mine, nullptr, std::move(saved.duplicates)});
}

void load_cells(NeighborIndex& index, SavedCells saved) {
  Access::contents(index).current()->cells = std::make_shared<SavedCells>(std::move(saved));
}

}  // namespace quinkit::neighbors
