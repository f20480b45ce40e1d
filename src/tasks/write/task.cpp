#include "tasks/write/task.hpp"

#include <deque>
#include <numeric>
#include <ranges>

#include "core/hash.hpp"
#include "core/interruption.hpp"
#include "core/threads.hpp"
#include "io/columnar/columnar_writer.hpp"
#include "io/display_path.hpp"
#include "io/pending_file.hpp"
#include "io/rewrite/rewrite.hpp"
#include "io/stream/output_file.hpp"
#include "tasks/write/inputs.hpp"
#include "tasks/write/written_files.hpp"

namespace quinkit::write_rows {
namespace {

namespace fs = std::filesystem;

constexpr double long_work = 1e18;

/// `shard` is -1 for a file that has all.
std::uint64_t recipe_of(std::uint64_t stage, Index shard, bool is_part) {
  return hash_text(fmt::format("{} {}", shard, is_part), stage);
}

/// Each thread of each rank writes a shard under a temporary name, and each step gives one of them its own. So the
/// steps are the same on any ranks. What is done is in the list of written files, and not in a checkpoint.
class WriteTask final : public Task {
 public:
  WriteTask(const SourceContext& context, const Settings& settings)
      : comm_(context.comm),
        settings_(settings),
        run_(*context.run),
        name_(split(settings.where(), '.').back()),
        targets_(comm_, run_, settings_),
        inputs_(context, settings_, targets_),
        rows_(targets_.source, inputs_.reading(), targets_.is_main()),
        written_(comm_, run_.output),
        outputs_(targets_.parts.empty() ? targets_.files : targets_.parts),
        counts_(outputs_.size()) {}

  void prepare() override {
    const std::vector<std::optional<WrittenFile>> whole =
        find_done(targets_.parts.empty() ? std::vector<std::string>() : targets_.files, true);
    is_to_join_ = !whole.empty() && !whole.front();
    if (!whole.empty() && whole.front()) {
      counts_.front() = whole.front().value_or(WrittenFile()).rows;
    } else {
      plan_steps(find_done(outputs_, false));
    }
    total_ = steps_of_all() + (targets_.parts.empty() ? 0 : 1);
    clear_leftovers();
    if (!todo_.empty() || is_to_join_) choose_method();
  }

  void restore(const StoredStage& /*stored*/) override {}
  Arrays state() override { return {}; }
  bool has_work() const override { return !todo_.empty() || is_to_join_; }
  Progress progress() const override { return {total_ - std::ssize(todo_) - (is_to_join_ ? 1 : 0), total_}; }

  void step(const Pause& /*pause*/) override {
    if (todo_.empty()) return join_parts();
    if (ahead_ == 0) write_ahead();
    const auto found = drafts_.find(todo_.front().front());
    std::vector<Draft> drafts =
        found != drafts_.end() ? std::move(drafts_.extract(found).mapped()) : std::vector<Draft>();
    commit(drafts, todo_.front());
    todo_.pop_front();
    --ahead_;
  }

  void conclude(const Pause& /*pause*/) override {
    if (const Index count = comm_.total(prefixed_cell_count_.load()); count > 0) {
      comm_.warn(fmt::format(
          "{}: this run prefixed {} with an apostrophe, so that a spreadsheet does not evaluate them as formulas; "
          "Parquet and JSON Lines keep text unchanged",
          display_path(settings_.text("to")), counted(count, "cell")));
    }
    comm_.on_root([&] {
      for (const std::string& part : targets_.parts) written_.remove(part);
      if (std::error_code not_empty; !targets_.parts.empty())
        fs::remove(fs::path(targets_.parts.front()).parent_path(), not_empty);
      written_.save();
    });
  }

  Arrays results() override {
    std::vector<Index> absent;
    for (Index shard = 0; shard < std::ssize(counts_); ++shard) {
      if (is_left_out(shard)) absent.push_back(shard);
    }
    return {{"written", Array::scalar(written_rows())},
            {"output/recipe", Array::of(std::vector{static_cast<Index>(inputs_.recipe())})},
            {"output/left_out", Array::of(absent)}};
  }

  std::string summary() const override {
    return fmt::format("{} written to {}", counted(written_rows(), "row"), display_path(settings_.text("to")));
  }

 private:
  /// A file that is whole, and waits for its name.
  struct Draft {
    std::unique_ptr<PendingFile> pending;
    WrittenFile file;
  };

  bool has_documents_apart() const { return targets_.source.format == "files"; }
  bool is_left_out(Index shard) const { return has_documents_apart() && targets_.is_folder && counts_[shard] == 0; }
  /// A step for each document would mostly wait for the disk.
  Index shards_per_step() const { return has_documents_apart() ? 256 : 1; }
  Index steps_of_all() const { return divide_up(std::ssize(outputs_), shards_per_step()); }
  Index written_rows() const { return std::accumulate(counts_.begin(), counts_.end(), Index{0}); }
  std::uint64_t recipe_for(Index shard) const {
    return recipe_of(inputs_.recipe(), targets_.is_folder || !targets_.parts.empty() ? shard : -1,
                     !targets_.parts.empty());
  }

  std::vector<std::optional<WrittenFile>> find_done(const std::vector<std::string>& paths, bool is_joined) const {
    if (run_.discards) return std::vector<std::optional<WrittenFile>>(paths.size());
    std::vector<std::optional<WrittenFile>> done = written_.find_intact(paths);
    for (Index shard = 0; shard < std::ssize(done); ++shard) {
      std::optional<WrittenFile>& file = done[shard];
      if (file && file->recipe != (is_joined ? recipe_of(inputs_.recipe(), -1, false) : recipe_for(shard)))
        file.reset();
    }
    return done;
  }

  void plan_steps(const std::vector<std::optional<WrittenFile>>& done) {
    for (Index shard = 0; shard < std::ssize(done); ++shard) {
      if (const std::optional<WrittenFile>& file = done[shard]) {
        counts_[shard] = file->rows;
      } else if (!has_documents_apart() || !targets_.is_folder || inputs_.changes_for(shard).keeps(0)) {
        counts_[shard] = has_documents_apart() ? 1 : 0;
        if (todo_.empty() || todo_.back().front() / shards_per_step() != shard / shards_per_step())
          todo_.emplace_back();
        todo_.back().push_back(shard);
      }
    }
  }

  /// What a killed job left half written; and what this stage once wrote to the folder, and would not now.
  void clear_leftovers() {
    std::vector<std::string> stale;
    comm_.on_root([&] {
      remove_temporaries(targets_.files);
      remove_temporaries(targets_.parts);
      if (!targets_.is_folder) return;
      std::set<std::string> wanted = inputs_of(run_);
      for (Index shard = 0; shard < std::ssize(targets_.files); ++shard) {
        if (!is_left_out(shard)) wanted.insert(write_target(targets_.files[shard]));
      }
      const std::string folder = fs::path(write_target(settings_.text("to"))) / "";
      for (const auto& [path, entry] : written_.entries()) {
        // A stage that is no longer in the config may be this one under its earlier name.
        const bool is_other_stage =
            entry.stage != name_ && std::ranges::contains(run_.stages | std::views::keys, entry.stage);
        if (!is_other_stage && path.starts_with(folder) && !wanted.contains(path)) stale.push_back(path);
      }
    });
    stale = comm_.gather_all(stale);
    const std::vector<std::optional<WrittenFile>> intact = written_.find_intact(stale);
    comm_.on_root([&] {
      for (std::size_t at = 0; at < stale.size(); ++at) {
        if (intact[at]) {
          written_.remove(stale[at]);
        } else {
          comm_.warn(stale[at] + ": is no longer among the files to write, but was changed since, so it is left there");
        }
      }
      if (targets_.is_folder) create_parent_folders(settings_.text("to") + "file");
      written_.save();
    });
  }

  int get_thread_count() const { return rows_.is_thread_safe() ? choose_thread_count(run_, targets_.source) : 1; }

  /// Calls `work(0)` to `work(count - 1)`, each on one thread.
  void on_threads(Index count, const std::function<void(Index)>& work) const {
    const CallScope threads({call_settings().stop, get_thread_count()});
    for_each_block("quinkit::write", count, 1, [&](Range block, int) {
      const CallScope alone({call_settings().stop, 1});
      work(block.begin);
    });
  }

  /// Whether the shards' own lines can follow each other under one header.
  bool tables_are_alike() const {
    const auto look_of = [&](Index shard) {
      const TableLayout layout = rows_.layout(shard);
      return fmt::format("{} {} {} {} {}", layout.punctuation.separator, layout.punctuation.line_end,
                         layout.fields.begin, layout.fields.end, join(layout.names));
    };
    bool are_alike = true;
    comm_.together([&] {
      const std::string first = look_of(0);
      const Range mine = comm_.my_share(std::ssize(outputs_));
      for (Index shard = mine.begin; shard < mine.end; ++shard) are_alike = are_alike && look_of(shard) == first;
    });
    return !comm_.any(!are_alike);
  }

  void choose_method() {
    const Source& source = targets_.source;
    const std::string& to = targets_.files.front();
    const std::string format = format_of_name(to);
    copies_ = targets_.is_folder || (source.format == "jsonl" && format == "jsonl") ||
              (source.is_columnar() && format == "parquet") ||
              (source.format == "table" && plain_extension(to) == plain_extension(source.paths.front()) &&
               tables_are_alike());
    // Only a table's cells need their columns to tell what they are.
    if (copies_ || todo_.empty() || (format == "jsonl" && !source.is_text_table())) return;
    const Range mine = comm_.my_share(std::ssize(source.paths));
    std::vector<RowSchema> schemas(divide_up(mine.size(), shards_per_step()));
    comm_.together([&] {
      on_threads(std::ssize(schemas), [&](Index at) {
        const Range some =
            overlap(mine, {mine.begin + at * shards_per_step(), mine.begin + (at + 1) * shards_per_step()});
        for (Index shard = some.begin; shard < some.end; ++shard)
          rows_.for_each_row(shard, [&](std::span<const Value> row) { schemas[at].add(row); });
      });
      for (const RowSchema& schema : schemas) schema_.add(schema);
    });
    schema_.settle(comm_);
  }

  static Draft draft(const std::string& path, std::uint64_t recipe,
                     const std::function<Index(const std::string&)>& write) {
    Draft made{std::make_unique<PendingFile>(path)};
    const std::string& temporary = made.pending->temporary();
    const Index rows = write(temporary);
    const FileStamp stamp = stamp_of(temporary);
    made.file = {recipe, hash_files(Communicator(), {temporary}, {stamp}).front(), stamp.size, rows};
    sync_to_disk(temporary);
    return made;
  }

  void write_ahead() {
    const Index workers = comm_.total(get_thread_count());
    const Index count = std::min(workers, std::ssize(todo_));
    comm_.interruptibly(long_work, [&] {
      std::vector<std::vector<std::pair<Index, RowChanges>>> jobs;
      for (Index at = comm_.rank(); at < count; at += comm_.size()) {
        jobs.emplace_back();
        for (const Index shard : todo_[at])
          jobs.back().emplace_back(shard, inputs_.changes_for(shard)).second.prefixed_cell_count =
              &prefixed_cell_count_;
        drafts_[todo_[at].front()].clear();
      }
      on_threads(std::ssize(jobs), [&](Index job) {
        for (const auto& each : jobs[job])
          drafts_.at(jobs[job].front().first).push_back(write_shard(each.first, each.second));
      });
    });
    ahead_ = count;
  }

  Draft write_shard(Index shard, const RowChanges& changes) const {
    const bool is_part = !targets_.parts.empty();
    return draft(outputs_[shard], recipe_for(shard), [&](const std::string& temporary) {
      const Destination to{temporary, is_part ? targets_.files.front() : outputs_[shard], is_part,
                           !is_part || shard == 0, targets_.is_folder};
      const Index rows =
          copies_ ? copy_rows(rows_, shard, changes, to) : convert_rows(rows_, shard, changes, schema_, to);
      inputs_.check_unchanged(shard);
      return rows;
    });
  }

  /// One rank has the drafts. Collective.
  std::vector<WrittenFile> commit_as(const std::vector<Draft>& drafts, const std::vector<std::string>& paths) {
    std::vector<WrittenFile> files(drafts.size());
    std::ranges::transform(drafts, files.begin(), &Draft::file);
    files = comm_.gather_all(files);
    comm_.on_root([&] { written_.add(name_, paths, files); });
    comm_.together([&] {
      for (const Draft& each : drafts) each.pending->commit();
    });
    return files;
  }

  void commit(const std::vector<Draft>& drafts, const std::vector<Index>& shards) {
    std::vector<std::string> paths(shards.size());
    std::ranges::transform(shards, paths.begin(), [&](Index shard) { return outputs_[shard]; });
    const std::vector<WrittenFile> files = commit_as(drafts, paths);
    for (std::size_t at = 0; at < shards.size(); ++at) counts_[shards[at]] = files[at].rows;
  }

  void join_parts() {
    const std::string& to = targets_.files.front();
    const auto write = [&](const std::string& temporary) {
      if (format_of_name(to) == "parquet") {
        join_parquet(targets_.parts, targets_.source.paths, temporary);
        return written_rows();
      }
      OutputFile out(temporary, to, compression_of(to), copies_ ? targets_.source.encoding : "");
      for (const std::string& path : targets_.parts) {
        ByteFile part(path);
        for (Index at = 0, size = part.size(); at < size; at += block_bytes)
          out.write(part.read_some(at, std::min(block_bytes, size - at)));
      }
      out.close();
      return written_rows();
    };
    std::vector<Draft> drafts;
    comm_.interruptibly(long_work, [&] {
      if (comm_.is_root()) drafts.push_back(draft(to, recipe_of(inputs_.recipe(), -1, false), write));
    });
    commit_as(drafts, {to});
    is_to_join_ = false;
  }

  const Communicator comm_;
  const Settings settings_;
  const RunView& run_;
  std::string name_;
  Targets targets_;
  Inputs inputs_;
  SourceRows rows_;
  WrittenFiles written_;
  /// For each shard, its file and how many rows that has.
  const std::vector<std::string>& outputs_;
  std::vector<Index> counts_;

  bool copies_ = false;
  RowSchema schema_;
  /// The shards of each step that is left. The first `ahead_` steps have their drafts, on one rank each.
  std::deque<std::vector<Index>> todo_;
  Index ahead_ = 0;
  std::map<Index, std::vector<Draft>> drafts_;
  bool is_to_join_ = false;
  Index total_ = 0;
  std::atomic<Index> prefixed_cell_count_ = 0;
};

}  // namespace

std::unique_ptr<Task> load(const SourceContext& context, const Settings& settings) {
  return std::make_unique<WriteTask>(context, settings);
}

std::string find_damage(const Communicator& comm, const RunView& run, const Settings& settings,
                        const StageRecord& record) {
  const Targets targets(comm, run, settings);
  std::uint64_t recipe = 0;
  std::vector<Index> left_out;
  comm.together([&] {
    const StoredStage stage(record);
    recipe = *stage.read("output/recipe").data<std::uint64_t>();
    left_out = stage.read("output/left_out").to_vector<Index>();
  });
  const std::vector<std::optional<WrittenFile>> intact = WrittenFiles(comm, run.output).find_intact(targets.files);
  for (Index shard = 0; shard < std::ssize(intact); ++shard) {
    if (targets.is_folder && std::ranges::binary_search(left_out, shard)) continue;
    const std::optional<WrittenFile>& file = intact[shard];
    if (!file || file->recipe != recipe_of(recipe, targets.is_folder ? shard : -1, false))
      return fs::path(targets.files[shard]).lexically_normal().string() + " is missing or was altered";
  }
  return "";
}

}  // namespace quinkit::write_rows
