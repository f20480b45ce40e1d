#include "io/source/stage_inputs.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/hash.hpp"
#include "io/formats/compressed_matrix.hpp"
#include "io/formats/hdf5_input.hpp"
#include "io/source/code_dependencies.hpp"

namespace quinkit {
namespace {

namespace fs = std::filesystem;

void add_source(const Communicator& comm, const Source& source, const std::string& name, StageInputs& inputs) {
  if (source.kind == Source::Kind::earlier_stage) inputs.stages[name] = source.stage;
  if (source.kind == Source::Kind::generated) inputs.generates = true;
  if (source.kind != Source::Kind::files) return;
  const Settings& settings = source.settings;
  for (const std::string& path : source.paths) inputs.files.push_back({name, path});
  inputs.readers.insert(source.format);
  if (settings.truth("normalize")) inputs.readers.insert("normalize");
  if (std::ranges::contains(source.paths, Compression::gzip, compression_of)) inputs.readers.insert("gzip");
  inputs.formats[name + ".format"] = formats_of(source.paths, settings.has("format") ? settings.text("format") : "");
  if (source.format == "files") {  // their names are the keys
    std::uint64_t names = 0;
    for (const std::string& path : source.paths) names = hash_text(source.name_of(path), names);
    inputs.formats[name + ".names"] = fmt::format("{:016x}", names);
  }
  if (source.format != "hdf5") return;
  const Range mine = comm.my_share(std::ssize(source.paths));
  std::vector<std::string> behind;
  comm.together([&] {
    for (const std::string& path : std::span(source.paths).subspan(mine.begin, mine.size())) {
      stamp_of(path);
      if (open_compressed_matrix(path, source.format, source.dataset(), true)) continue;
      std::ranges::copy(files_behind(path, source.dataset()), std::back_inserter(behind));
    }
  });
  for (const std::string& path : comm.gather_all(behind))
    inputs.files.push_back({name + std::string(behind_suffix), path});
}

/// `find_files` runs on rank 0.
void add_code(const Communicator& comm, const std::string& key, StageInputs& inputs,
              const std::function<std::vector<std::string>()>& find_files) {
  std::vector<std::string> paths;
  comm.on_root([&] { paths = find_files(); });
  for (const std::string& path : comm.gather_all(paths)) inputs.files.push_back({key + std::string(code_suffix), path});
}

void collect_inputs(const Communicator& comm, const Settings& settings, const std::string& prefix,
                    StageInputs& inputs) {
  for (const Key& key : settings.keys()) {
    if (key.names_files && settings.has(key.name)) {
      for (const std::string& path : list_paths(comm, settings, key.name)) {
        std::string name = prefix + key.name + ".";
        for (const unsigned char letter : fs::path(path).filename().string())  // a stored key has no white space
          name += letter > ' ' ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
        inputs.files.push_back({name, path});
      }
    }
    for (const std::string& file : settings.has(key.name) ? key.files_within : std::vector<std::string>()) {
      const fs::path path = fs::path(settings.text(key.name)) / file;
      if (comm.any(fs::exists(path))) inputs.files.push_back({fmt::format("{}{}.{}", prefix, key.name, file), path});
    }
    if (const Node* const node = key.names_stages ? settings.node().find(key.name) : nullptr) {
      const std::vector<Node> items = node->is(Node::Form::map) ? node->children : std::vector{*node};
      for (std::size_t at = 0; at < items.size(); ++at)
        inputs.stages[fmt::format("{}{}.{}", prefix, key.name, at)] =
            items[at].text.substr(0, items[at].text.find('/'));
    }
    if (key.type_name == function_type && settings.has(key.name)) {
      const auto [file, function] = file_and_function(settings, key.name);
      inputs.files.push_back({prefix + key.name, file});
      inputs.formats[prefix + key.name] = function;
      add_code(comm, prefix + key.name, inputs, [&] { return find_python_imports(file); });
    }
    if (key.is_command && settings.has(key.name)) {
      add_code(comm, prefix + key.name, inputs, [&] {
        return find_command_code(settings.texts(key.name), settings.node().find(key.name)->origin.folder);
      });
    }
    for (const std::string& argument : key.is_command ? settings.texts(key.name) : std::vector<std::string>())
      inputs.arguments.push_back(settings.node().find(key.name)->origin.folder / argument);
    if ((key.children == nullptr && !key.stage_keys) || !settings.is_map(key.name)) continue;
    const Settings inner = settings.map(key.name);
    const std::string name = prefix + key.name;
    // A task may add keys to a source's, with which the map can also stand for something that is built and not read.
    const bool names_an_input = inner.has("path") || inner.has("from") || inner.has("generate");
    if (key.children == &source_keys() || (key.type_name == "SOURCE" && names_an_input)) {
      add_source(comm, Source(comm, inner), name, inputs);
    } else if (!inner.has("stage") || inner.is_map("stage")) {
      collect_inputs(comm, inner, name + ".", inputs);
    } else if (inner.has("path")) {
      inputs.files.push_back({name, inner.text("path")});
    } else {
      inputs.stages[name] = inner.text("stage");
    }
  }
}

}  // namespace

std::pair<std::string, std::string> file_and_function(const Settings& settings, const std::string& key) {
  const std::string& text = settings.text(key);
  const std::size_t colon = text.find_last_of(":/");
  if (colon == std::string::npos || text[colon] != ':' || colon + 1 == text.size())
    settings.refuse_key(key, "must name a file and a function in it, as in model.py:loss");
  return {text.substr(0, colon), text.substr(colon + 1)};
}

StageInputs find_inputs(const Communicator& comm, const Settings& stage) {
  StageInputs inputs;
  collect_inputs(comm, stage, "", inputs);
  return inputs;
}

std::string formats_of(const std::vector<std::string>& paths, const std::string& given) {
  std::vector<std::string> formats;
  formats.reserve(paths.size());
  for (const std::string& path : paths) formats.push_back(format_of_file(path, given));
  return std::ranges::count(formats, formats.front()) == std::ssize(formats) ? formats.front() : join(formats);
}

}  // namespace quinkit
