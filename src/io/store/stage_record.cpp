#include "io/store/stage_record.hpp"

#include <fmt/format.h>

#include <sstream>

#include "core/hash.hpp"

namespace quinkit {
namespace {

template <class T>
T read_number(hid_t group, const std::string& name) {
  return h5::read_attribute(group, name).values<T>().front();
}

}  // namespace

std::string Provenance::identity() const {
  std::uint64_t hash = 0;
  for (const TextMap* map : {&settings, &limits, &upstream}) {
    for (const auto& [key, value] : *map) hash = hash_text(value, hash_text(key, hash));
  }
  for (const InputFile& input : inputs) hash = hash_text(input.key, hash ^ input.hash);
  return fmt::format("{:016x}", hash);
}

void write_record(hid_t group, const StageRecord& record) {
  h5::write_attribute(group, "finished", Array::scalar<Index>(record.finished ? 1 : 0));
  h5::write_text(group, "summary", record.summary);
  if (!record.details.empty()) h5::write_attribute(group, "details", Array::of_texts(record.details));
  h5::write_attribute(group, "steps", Array::scalar(record.steps));
  h5::write_attribute(group, "seconds_read", Array::scalar(record.seconds_read));
  h5::write_attribute(group, "seconds_compute", Array::scalar(record.seconds_compute));
  h5::write_attribute(group, "seconds_write", Array::scalar(record.seconds_write));
  h5::write_attribute(group, "seconds_mpi", Array::scalar(record.traffic.seconds));
  h5::write_attribute(group, "mpi_messages", Array::scalar(record.traffic.messages));
  h5::write_attribute(group, "mpi_bytes", Array::scalar(record.traffic.bytes));
  h5::write_attribute(group, "peak_bytes", Array::scalar(record.peak_bytes));
  h5::write_map(group, "settings", record.provenance.settings);
  h5::write_map(group, "limits", record.provenance.limits);
  h5::write_map(group, "upstream", record.provenance.upstream);
  std::vector<std::string> inputs;
  std::vector<Index> inodes;
  for (const InputFile& input : record.provenance.inputs) {
    inputs.push_back(
        fmt::format("{} {:016x} {} {} {}", input.key, input.hash, input.stamp.size, input.stamp.modified, input.path));
    inodes.insert(inodes.end(), {input.stamp.inode, input.stamp.changed, input.stamp.taken});
  }
  h5::write_attribute(group, "inputs", Array::of_texts(inputs));
  if (!inodes.empty()) h5::write_attribute(group, "input_inodes", Array::of(inodes));
  h5::write_attribute(group, "format_version", Array::scalar(record.version));
  if (!record.revisions.empty()) h5::write_map(group, "revisions", record.revisions);
  if (record.omits_samples) h5::write_attribute(group, "omits_samples", Array::scalar<Index>(1));
  if (!record.settled_part.empty()) h5::write_text(group, "settled_part", record.settled_part);
  h5::write_text(group, "identity", record.provenance.identity());
}

StageRecord read_record(hid_t group, const std::string& name) {
  StageRecord record{
      .name = name,
      .finished = read_number<Index>(group, "finished") != 0,
      .summary = h5::read_text(group, "summary"),
      .details = h5::read_texts(group, "details"),
      .provenance = {.settings = h5::read_map(group, "settings"),
                     .limits = h5::read_map(group, "limits"),
                     .upstream = h5::read_map(group, "upstream")},
      .steps = read_number<Index>(group, "steps"),
      .seconds_read = read_number<double>(group, "seconds_read"),
      .seconds_compute = read_number<double>(group, "seconds_compute"),
      .seconds_write = read_number<double>(group, "seconds_write"),
      .settled_part = h5::read_text(group, "settled_part"),
      .version = h5::has_attribute(group, "format_version") ? read_number<Index>(group, "format_version") : 1,
      .revisions = h5::read_map(group, "revisions"),
      .omits_samples = h5::has_attribute(group, "omits_samples")};
  if (h5::has_attribute(group, "peak_bytes")) {  // not every release wrote these
    record.traffic = {read_number<Index>(group, "mpi_messages"), read_number<Index>(group, "mpi_bytes"),
                      read_number<double>(group, "seconds_mpi")};
    record.peak_bytes = read_number<Index>(group, "peak_bytes");
  }
  std::vector<Index> inodes;
  if (h5::has_attribute(group, "input_inodes")) inodes = h5::read_attribute(group, "input_inodes").to_vector<Index>();
  for (const std::string& line : h5::read_texts(group, "inputs")) {
    InputFile& input = record.provenance.inputs.emplace_back();
    std::istringstream fields(line);
    fields >> input.key >> std::hex >> input.hash >> std::dec >> input.stamp.size >> input.stamp.modified;
    std::getline(fields.ignore(), input.path, '\0');
    if (const std::size_t end = 3 * record.provenance.inputs.size(); end <= inodes.size()) {
      input.stamp.inode = inodes[end - 3];
      input.stamp.changed = inodes[end - 2];
      input.stamp.taken = inodes[end - 1];
    }
  }
  if (record.provenance.identity() != h5::read_text(group, "identity")) {
    throw h5::Error(fmt::format("the checksum of the settings of {} does not match", name));
  }
  return record;
}

}  // namespace quinkit
