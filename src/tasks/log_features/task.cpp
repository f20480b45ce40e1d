#include "tasks/log_features/task.hpp"

#include <filesystem>
#include <numeric>

#include "core/error.hpp"
#include "core/exchange.hpp"
#include "core/text.hpp"
#include "core/threads.hpp"
#include "io/source/reading.hpp"
#include "tasks/log_features/features.hpp"

namespace quinkit::log_features {
namespace {

LogFormat format_of(const Settings& settings) {
  return {settings.text("case"),
          settings.text("activity"),
          settings.text("timestamp"),
          settings.text("transition"),
          settings.is("lifecycle", "all"),
          settings.choice<TimeFormat>("time_format"),
          {.separator = given_separator(settings),
           .skipped_lines = settings.has("skip") ? settings.integer("skip") : 0,
           .decoding = {given_encoding(settings)}}};
}

bool is_xes(const std::string& path) { return plain_extension(path) == "xes" || plain_extension(path) == "xml"; }

std::string name_of(const std::filesystem::path& path) {
  return (compression_of(path) != Compression::none ? path.stem() : path).stem();
}

/// A step finishes one log. The logs are read ahead of that, a few on each thread of each rank, the largest first.
class LogFeaturesTask final : public Task {
 public:
  LogFeaturesTask(const Communicator& comm, const Settings& settings)
      : comm_(comm),
        paths_(list_paths(comm, settings, "logs")),
        format_(format_of(settings)),
        per_event_(settings.is("per", "event")),
        order_(paths_.size()),
        counts_(paths_.size()) {
    const std::vector<FileStamp> stamps = stamp_files(comm, paths_);
    std::ranges::iota(order_, 0);
    std::stable_sort(order_.begin(), order_.end(), [&](Index a, Index b) { return stamps[a].size > stamps[b].size; });
  }

  void prepare() override {}
  bool has_work() const override { return done_ < std::ssize(paths_); }

  void step(const Pause& /*pause*/) override {
    if (counts_[order_[done_]] == 0) read_ahead();
    ++done_;
  }

  Progress progress() const override { return {done_, std::ssize(paths_)}; }

  Arrays state() override {
    return {{"features", in_order()}, {"counts", Array::of(counts_)}, {"done", Array::scalar(done_)}};
  }

  void restore(const StoredStage& stored) override {
    comm_.together([&] {
      counts_ = stored.read(state_prefix + "counts").to_vector<Index>();
      done_ = *stored.read(state_prefix + "done").data<Index>();
    });
    const Array features = stored.read_rows(comm_, state_prefix + "features");
    for_each_row(features.rows(), [&](Index at, Index log, Index number) {
      rows_.push_back({log, number, features.data<Features>()[at]});
    });
  }

  void conclude(const Pause& /*pause*/) override { features_ = in_order(); }

  Arrays results() override {
    std::vector<std::string> names(paths_.size());
    std::transform(paths_.begin(), paths_.end(), names.begin(), name_of);
    Arrays results{{"features", features_}, {"names", Array::of_texts(names)}};
    results["features"].column_names.assign(feature_names.begin(), feature_names.end());
    results["features"].row_keys = per_event_ ? "keys" : "names";
    if (per_event_) {
      results["offsets"] = Array::of(starts_of(counts_));
      std::vector<Index> logs(features_.rows().size());
      for_each_row(features_.rows(), [&](Index at, Index log, Index) { logs[at] = log; });
      results["keys"] =
          Array::of_row_texts(comm_, std::ssize(logs), [&](Index row) -> std::string_view { return names[logs[row]]; });
    }
    results[per_event_ ? "keys" : "names"].column_names = {"log"};
    return results;
  }

  std::string summary() const override {
    return fmt::format("8 features of {}{}", counted(std::ssize(paths_), "log"),
                       per_event_ ? ", at " + counted(features_.total_rows(), "event") : "");
  }

 private:
  struct Row {
    Index log;
    /// Within the log.
    Index number;
    Features features;
  };

  void read_ahead() {
    const Index end = std::min(std::ssize(paths_), done_ + 4 * comm_.total(thread_count()));
    std::vector<Index> mine;
    for (Index turn = done_ + comm_.rank(); turn < end; turn += comm_.size()) mine.push_back(order_[turn]);
    std::vector<std::vector<Features>> found(mine.size());
    const Communicator::Interruptible interruptible(comm_);
    comm_.together([&] {
      for_each_block("quinkit::log_features", std::ssize(mine), 1, [&](Range block, int) {
        const std::string& path = paths_[mine[block.begin]];
        found[block.begin] = features_of((is_xes(path) ? read_xes : read_csv_log)(path, format_), per_event_);
      });
    });
    std::vector<Row> counts;
    for (std::size_t at = 0; at < mine.size(); ++at) {
      counts.push_back({mine[at], std::ssize(found[at])});
      for (Index number = 0; number < std::ssize(found[at]); ++number)
        rows_.push_back({mine[at], number, found[at][number]});
    }
    for (const Row& count : comm_.gather_all(counts)) counts_[count.log] = count.number;
  }

  /// Calls `use` with each row's position among `rows`, its log and its number there.
  void for_each_row(Range rows, const std::function<void(Index, Index, Index)>& use) const {
    const std::vector<Index> firsts = starts_of(counts_);
    for (Index row = rows.begin, log = 0; row < rows.end; ++row) {
      while (firsts[log + 1] <= row) ++log;
      use(row - rows.begin, log, row - firsts[log]);
    }
  }

  /// The rows so far, in even shares.
  Array in_order() {
    const std::vector<Index> firsts = starts_of(counts_);
    const auto owner = [&](Index at) {
      return static_cast<int>(share_of_row(firsts.back(), comm_.size(), firsts[rows_[at].log] + rows_[at].number));
    };
    if (comm_.size() > 1) rows_ = Route(comm_, std::ssize(rows_), owner).send(rows_);
    Array features = Array::distributed(element_of<double>, {firsts.back(), std::ssize(feature_names)},
                                        comm_.my_share(firsts.back()));
    for (const Row& row : rows_)
      features.data<Features>()[firsts[row.log] + row.number - features.rows().begin] = row.features;
    return features;
  }

  const Communicator& comm_;
  std::vector<std::string> paths_;
  LogFormat format_;
  bool per_event_;
  std::vector<Index> order_;
  /// Each log's rows; 0 until it is read.
  std::vector<Index> counts_;
  Index done_ = 0;
  std::vector<Row> rows_;
  Array features_;
};

}  // namespace

TaskOutline outline(const OutlineContext& context, const Settings& settings) {
  const std::vector<std::string> paths = list_paths(context.comm, settings, "logs");
  const Range mine = context.comm.my_share(std::ssize(paths));
  Index events = 0;
  double most_events = 0;
  context.comm.together([&] {
    for (const std::string& path : std::span(paths).subspan(mine.begin, mine.size())) {
      check_utf8(name_of(path), [&] { return settings.path_of("logs") + ", a file's name"; });
      if (!is_xes(path)) check_csv_log(path, format_of(settings));
      const Index bytes_per_event = compression_of(path) != Compression::none ? 12
                                    : is_xes(path)                            ? 250
                                                                              : 60;  // guesses
      const Index guess = stamp_of(path).size / bytes_per_event + 1;
      events += guess;
      most_events = std::max(most_events, static_cast<double>(guess));
    }
  });
  const bool per_event = settings.is("per", "event");
  const ArrayOutline features{{per_event ? context.comm.total(events) : std::ssize(paths), std::ssize(feature_names)},
                              element_of<double>,
                              !per_event,
                              Columns{std::ssize(feature_names), {feature_names.begin(), feature_names.end()}}};
  Outlines results{{"features", features}, {"names", {{std::ssize(paths)}, {Element::Kind::text}}}};
  if (per_event) results["offsets"] = {{std::ssize(paths) + 1}, element_of<Index>};
  return {results, 120 * context.comm.largest(most_events) * thread_count() +
                       3 * features.bytes() / static_cast<double>(context.ranks)};
}

std::unique_ptr<Task> load(const SourceContext& context, const Settings& settings) {
  return std::make_unique<LogFeaturesTask>(context.comm, settings);
}

}  // namespace quinkit::log_features
