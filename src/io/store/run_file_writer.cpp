#include "io/store/run_file_writer.hpp"

#include <fmt/format.h>

#include <cstring>
#include <filesystem>
#include <optional>

#include "core/stopwatch.hpp"
#include "io/pending_file.hpp"
#include "io/store/copy_group.hpp"
#include "io/store/stored_array.hpp"

namespace quinkit {
namespace {

using Content = StageEntry::Content;

/// Rank 0 lays the file out and writes what it holds whole; then all ranks fill in their rows.
class Writer {
 public:
  Writer(const Communicator& comm, const std::string& path, const std::vector<StageEntry>& stages)
      : comm_(comm), path_(path), stages_(stages) {
    for (const StageEntry& stage : stages) {
      for (const auto& [name, array] : stage.arrays) {
        datasets_.push_back({stage.record.name + "/" + name, &array, checksum_of(comm, array),
                             array.is_distributed() && comm.size() > 1});
      }
    }
  }

  bool has_shared_datasets() const {
    return std::any_of(datasets_.begin(), datasets_.end(), [](const Dataset& dataset) { return dataset.shared; });
  }

  void lay_out(const std::string& temporary, const RunDescription& description) {
    temporary_ = temporary;
    h5::Handle file = h5::create_file(temporary_);
    h5::write_attribute(file, "format_version", Array::scalar(format_version));
    for (const auto& [name, text] : description.texts) h5::write_free_text(file, name, text);
    for (const auto& [name, number] : description.numbers) h5::write_attribute(file, name, Array::scalar(number));
    std::vector<std::string> names;
    for (const StageEntry& stage : stages_) {
      names.push_back(stage.record.name);
      add_group(file, stage);
    }
    h5::write_attribute(file, "stages", Array::of_texts(names));
    for (const Dataset& dataset : datasets_) {
      h5::Handle created = create_dataset(file, dataset.path, *dataset.array, dataset.checksum);
      if (!dataset.shared) write_my_rows(created, *dataset.array);
      created.close();
    }
    file.close();
  }

  void write_shared_datasets() {
    comm_.broadcast(temporary_);
    h5::Handle file;
    on_each_rank([&] { file = h5::open_file_together(comm_, temporary_); });
    on_each_rank([&] {
      for (const Dataset& dataset : datasets_) {
        if (dataset.shared && dataset.array->element() != ragged_text)
          write_my_rows(h5::open_object(file, dataset.path), *dataset.array);
      }
    });
    on_each_rank([&] {
      file.close();
      sync_to_disk(temporary_);
    });
    for (const Dataset& dataset : datasets_) {
      if (dataset.shared && dataset.array->element() == ragged_text) write_through_root(dataset);
    }
  }

  void write_records(double seconds_writing) const {
    h5::Handle file = h5::open_file(temporary_, H5F_ACC_RDWR);
    for (const StageEntry& stage : stages_) {
      if (stage.content != Content::arrays) continue;
      StageRecord record = stage.record;
      record.seconds_write += seconds_writing;
      write_record(h5::open_object(file, record.name), record);
    }
    file.close();
  }

  void on_each_rank(const std::function<void()>& work) const {
    comm_.together([&] {
      try {
        work();
      } catch (const h5::Error& error) {
        throw std::runtime_error(fmt::format("{}: cannot be written: {}", path_, error.what()));
      }
    });
  }

 private:
  struct Dataset {
    std::string path;
    const Array* array;
    std::uint64_t checksum;
    bool shared;
  };

  /// Parallel HDF5 cannot write ragged text, so the ranks hand theirs to rank 0, a slab at a time.
  void write_through_root(const Dataset& dataset) const {
    constexpr Index slab_rows = 1 << 18;
    const Array& array = *dataset.array;
    for (Index first = 0; first < array.total_rows(); first += slab_rows) {
      const Range slab{first, std::min(first + slab_rows, array.total_rows())};
      const Array mine = array.part(overlap(slab, array.rows()));
      std::vector<std::string> outgoing(comm_.size());
      for (Index row = 0; row < mine.rows().size(); ++row) outgoing.front().append(mine.text(row)).push_back('\0');
      const std::string letters = join(comm_.exchange(outgoing, 1), "");
      on_each_rank([&] {
        if (!comm_.is_root()) return;
        const Array texts = Array::distributed(ragged_text, array.shape(), slab);
        const char* next = letters.data();
        for (const char*& text : texts.values<const char*>()) text = std::exchange(next, next + std::strlen(next) + 1);
        h5::Handle file = h5::open_file(temporary_, H5F_ACC_RDWR);
        write_my_rows(h5::open_object(file, dataset.path), texts);
        file.close();
      });
    }
  }

  void add_group(hid_t file, const StageEntry& stage) const {
    const char* name = stage.record.name.c_str();
    const h5::Handle group(H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    if (stage.content == Content::copy) copy_group(h5::open_object(h5::open_file(stage.record.file), name), group);
    if (stage.content == Content::reference) {
      const std::filesystem::path part = stage.record.file;
      h5::write_text(group, "part", part.lexically_relative(std::filesystem::path(path_).parent_path()));
    }
  }

  const Communicator& comm_;
  const std::string& path_;
  std::string temporary_;
  const std::vector<StageEntry>& stages_;
  std::vector<Dataset> datasets_;
};

}  // namespace

void write_run_file(const Communicator& comm, const std::string& path, const RunDescription& description,
                    const std::vector<StageEntry>& stages) {
  const Stopwatch writing;
  Writer writer(comm, path, stages);
  std::optional<PendingFile> pending;
  writer.on_each_rank([&] {
    if (!comm.is_root()) return;
    pending.emplace(path);
    writer.lay_out(pending->temporary(), description);
    if (writer.has_shared_datasets()) pending->reserve_space();
  });
  if (writer.has_shared_datasets()) writer.write_shared_datasets();
  writer.on_each_rank([&] {
    if (!pending) return;
    sync_to_disk(pending->temporary());  // so that the time recorded includes it
    writer.write_records(writing.seconds());
    pending->commit();
  });
}

}  // namespace quinkit
