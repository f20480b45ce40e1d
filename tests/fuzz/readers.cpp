// A libFuzzer target. QUINKIT_READER names a file of seeds/, and so the reader. Any input must be read or refused.

#include <cstdlib>
#include <fstream>
#include <map>

#include "config/yaml.hpp"
#include "core/error.hpp"
#include "core/runtime.hpp"
#include "run/run_config.hpp"
#include "solvers/evolve/cpu/interpreter.hpp"

namespace quinkit {
namespace {

const std::map<std::string, std::string> stages{
    {"numbers.csv", "{task: kmeans, k: 1, data: {path: numbers.csv, missing: mean}}"},
    {"keyed.csv", "{task: kmeans, k: 1, data: {path: keyed.csv, key: 0, categorical: [1], scale: standard}}"},
    {"array.npy", "{task: determinant, matrix: array.npy}"},
    {"images-ubyte", "{task: kmeans, k: 1, data: images-ubyte}"},
    {"vectors.fvecs", "{task: kmeans, k: 1, data: vectors.fvecs}"},
    {"sparse.mtx", "{task: determinant, matrix: sparse.mtx}"},
    {"rows.mtx", "{task: lsh, data: rows.mtx, metric: cosine}"},
    {"rows.svm", "{task: lsh, data: rows.svm, metric: cosine}"},
    {"baskets.dat", "{task: lsh, data: baskets.dat}"},
    {"notes.jsonl", "{task: lsh, data: {path: notes.jsonl, key: id, shingle_unit: char, lowercase: true}}"},
    {"kinds.csv", "{task: kmeans, k: 1, data: {path: kinds.csv, categorical: auto, scale: numbers, encoding: cp1252}}"},
    {"numbers.csv.zst", "{task: kmeans, k: 1, data: numbers.csv.zst}"},
    {"weka.arff", "{task: kmeans, k: 1, data: {path: weka.arff, categorical: auto, missing: 0}}"},
    {"vectors.jsonl", "{task: lsh, metric: cosine, data: {path: vectors.jsonl, field: m.v, key: id, missing: 0}}"},
    {"sparse.npz", "{task: kmeans, k: 1, data: sparse.npz}"},
    {"typed.parquet", "{task: kmeans, k: 1, data: {path: typed.parquet, key: id, categorical: auto, missing: 0}}"},
    {"typed.arrow", "{task: kmeans, k: 1, data: {path: typed.arrow, key: id, categorical: auto, missing: 0}}"},
    {"log.xes", "{task: log_features, logs: log.xes, per: event}"},
    {"log.csv", "{task: log_features, logs: log.csv, case: case, activity: activity, timestamp: time}"},
};

void read_stage(const Communicator& comm, const std::string& yaml) {
  const Node stage = parse_yaml(yaml, {"fuzz", "."}, false);
  const std::string where = "s";
  const TaskKind& kind = kind_of(stage, where);
  const Settings settings(stage, kind.keys, where);
  kind.outline({comm, {}}, settings);
  const std::unique_ptr<Task> task = kind.load({comm}, settings);
  if (kind.name == "log_features") task->step([] {});  // which reads in its steps
}

void read_config(const Communicator& comm, const std::string& path) {
  const Experiment experiment(comm, {.config = path});
  const RunConfig config = experiment.config_of(experiment.wanted_cases().back());
  for (const StageConfig& stage : config.stages) stage.settings.flatten(Key::Change::invalidates);
}

void read_expression(const std::string& text) {
  try {
    const double variables[] = {1, -2};
    double value = 0;
    evolve::cpu::evaluate(evolve::compile(text, {"x", "y"}), variables, 1, &value);
  } catch (const evolve::ExpressionFault& fault) {
    if (fault.position > text.size()) std::abort();
  }
}

const Communicator& start() {
  MPI_Init(nullptr, nullptr);
  static const Communicator comm;
  static const KokkosRuntime runtime(comm, true);
  return comm;
}

}  // namespace
}  // namespace quinkit

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace quinkit;
  static const Communicator& comm = start();
  static const std::string reader = std::getenv("QUINKIT_READER");
  const std::string content(bytes, size);
  if (reader == "expression.txt") return read_expression(content), 0;
  std::remove(reader.c_str());  // truncating it would wait for the disk
  std::ofstream(reader, std::ios::binary) << content;
  try {
    reader == "config.yaml" ? read_config(comm, reader) : read_stage(comm, stages.at(reader));
  } catch (const InputError&) {
    return 0;
  } catch (const std::bad_alloc&) {
    return -1;
  }
  return 0;
}
