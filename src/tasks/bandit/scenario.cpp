// Scenarios are small, so every rank gets all of their tables, and then keeps its share of the instances.

#include "tasks/bandit/scenario.hpp"

#include <filesystem>
#include <unordered_map>

#include "config/scalars.hpp"
#include "config/yaml.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "io/byte_file.hpp"
#include "io/source/labels.hpp"
#include "io/source/readers.hpp"

namespace quinkit::bandit {
namespace {

const std::string description_file = "description.txt";
const std::string features_file = "feature_values.arff";
const std::string runs_file = "algorithm_runs.arff";
const std::string folds_file = "cv.arff";

const DenseRequest with_gaps{.precision = element_of<double>, .is_by_order = true};

std::string path_of(const Settings& stage, const std::string& file) {
  return std::filesystem::path(stage.text("scenario")) / file;
}

bool has_file(const Communicator& comm, const Settings& stage, const std::string& file) {
  return comm.any(std::filesystem::exists(path_of(stage, file)));
}

Settings table_of(const Settings& stage, const std::string& file, TextMap keys) {
  keys.insert({{"path", path_of(stage, file)}, {"key", "instance_id"}});
  quinkit::Node node{.form = quinkit::Node::Form::map, .origin = stage.node().find("scenario")->origin};
  for (const auto& [key, text] : keys)
    node.children.push_back(
        {.form = quinkit::Node::Form::scalar, .name = key, .text = text, .quoted = true, .origin = node.origin});
  return {node, source_keys(), stage.path_of("scenario")};
}

Settings features_of(const Settings& stage) { return table_of(stage, features_file, {{"drop", "repetition"}}); }

struct Measure {
  std::string name;
  bool is_maximized = false;
  /// For run times.
  std::optional<double> cutoff;
};

/// The first, if the scenario has several.
Measure read_measure(const Communicator& comm, const Settings& stage) {
  for (const std::string& file : {description_file, features_file, runs_file}) {
    if (!has_file(comm, stage, file))
      stage.refuse_key("scenario",
                       fmt::format("{} is missing; name the folder of an ASlib scenario", path_of(stage, file)));
  }
  Measure measure;
  comm.together([&] {
    const std::string path = path_of(stage, description_file);
    const quinkit::Node description = parse_yaml(ByteFile(path).read_some(0, largest_config_bytes), {path}, true);
    const auto first_of = [&](const char* key) {
      const quinkit::Node* const node = description.find(key);
      const std::string text = node == nullptr ? "" : node->children.empty() ? node->text : node->children.front().text;
      if (text.empty()) refuse("{}: has no {}; add it", path, in_quotes(key));
      return std::string(trim(text));
    };
    measure.name = first_of("performance_measures");
    const std::string direction = lowercase(first_of("maximize"));
    measure.is_maximized = direction == "true" || direction == "yes";
    if (!measure.is_maximized && direction != "false" && direction != "no")
      refuse("{}: 'maximize' must be true or false, not {}", path, in_quotes(direction));
    if (lowercase(first_of("performance_type")) != "runtime" || measure.is_maximized) return;
    measure.cutoff = parse_real(first_of("algorithm_cutoff_time"));
    if (!(measure.cutoff.value_or(0) > 0)) refuse("{}: run times need an 'algorithm_cutoff_time' above 0", path);
  });
  return measure;
}

/// In the order in which the features first name them.
struct Instances {
  std::vector<std::string> names;
  std::unordered_map<std::string, Index> numbers;

  /// Of each of a table's rows; -1 for an instance that has no features.
  std::vector<Index> of_rows(const Communicator& comm, const RowOrigin& table) const {
    std::vector<Index> rows;
    for (const std::string& name : table.keys.value().texts())
      rows.push_back(numbers.contains(name) ? numbers.at(name) : -1);
    return comm.gather_all(rows);
  }
};

/// Averages repetitions.
class Means {
 public:
  Means(Index rows, Index width) : width_(width), sums_(rows * width), counts_(sums_.size()) {}

  void add(Index row, Index column, double value) {
    if (row < 0 || std::isnan(value)) return;
    sums_[row * width_ + column] += value;
    ++counts_[row * width_ + column];
  }

  /// This rank's share of the rows, with NaN where there is no value.
  Array mine(const Communicator& comm) const {
    const Index rows = std::ssize(sums_) / width_;
    Array means = Array::distributed(element_of<double>, {rows, width_}, comm.my_share(rows));
    for (Index at = means.rows().begin * width_; double& mean : means.values<double>()) {
      mean = counts_[at] > 0 ? sums_[at] / counts_[at] : NAN;
      ++at;
    }
    return means;
  }

 private:
  Index width_;
  std::vector<double> sums_;
  std::vector<int> counts_;
};

Instances read_features(const SourceContext& context, const Settings& stage, Inputs& inputs) {
  const Communicator& comm = context.comm;
  Dense& dense = inputs.contexts = read_dense(context, features_of(stage), with_gaps);
  Instances instances;
  for (const std::string& name : comm.gather_all(dense.keys.value().texts())) {
    if (instances.numbers.emplace(name, instances.names.size()).second) instances.names.push_back(name);
  }
  const std::vector<Index> rows = instances.of_rows(comm, dense);
  std::vector<double> values = comm.gather_all(dense.values.to_vector<double>());
  const Index width = dense.values.width();
  const bool is_linear = inputs.options.policy != Policy::forest;
  Means means(std::ssize(instances.names), width);
  for (Index column = 0; column < width; ++column) {
    bool has_value = false;
    for (Index row = 0; row < std::ssize(rows); ++row) {
      means.add(rows[row], column, values[row * width + column]);
      has_value = has_value || !std::isnan(values[row * width + column]);
    }
    if (is_linear && !has_value) means.add(0, column, 0);  // so that it has a mean
  }
  const std::vector<std::string> columns = dense.values.column_names;
  (dense.values = means.mine(comm)).column_names = columns;
  const Range mine = dense.values.rows();
  dense.keys = as_keys(comm, {instances.names.begin() + mine.begin, instances.names.begin() + mine.end}, "instance_id");
  dense.offsets = {0, std::ssize(instances.names)};
  dense.is_checked = false;
  if (is_linear)
    prepare_values(comm, Source(comm, table_of(stage, features_file, {{"missing", "mean"}, {"scale", "standard"}})), {},
                   dense);
  return instances;
}

void read_runs(const SourceContext& context, const Settings& stage, const Measure& measure, const Instances& instances,
               Inputs& inputs) {
  const Communicator& comm = context.comm;
  const SourceContext uncached{comm};
  const Dense runs = read_dense(uncached, table_of(stage, runs_file, {{"columns", measure.name}}), with_gaps);
  const Labels algorithms = read_labels(uncached, table_of(stage, runs_file, {{"columns", "algorithm"}}));
  const std::vector<Index> rows = instances.of_rows(comm, runs);
  const std::vector<Action> actions = comm.gather_all(algorithms.codes.to_vector<Action>());
  std::vector<double> values = comm.gather_all(runs.values.to_vector<double>());
  double worst = 10 * measure.cutoff.value_or(NAN);
  if (measure.cutoff) {
    const Labels statuses = read_labels(uncached, table_of(stage, runs_file, {{"columns", "runstatus"}}));
    const std::vector<Action> codes = comm.gather_all(statuses.codes.to_vector<Action>());
    for (std::size_t run = 0; run < values.size(); ++run) {
      if (lowercase(statuses.names[codes[run]]) != "ok" || std::isnan(values[run])) values[run] = worst;
    }
  } else {
    for (const double value : values) worst = measure.is_maximized ? std::fmin(worst, value) : std::fmax(worst, value);
  }
  if (std::ranges::any_of(values, [](double value) { return std::abs(value) > largest_reward; }))
    refuse("{}: has a value beyond the 1e18 that a reward may reach; mend it", runs.files.front());
  Means means(std::ssize(instances.names), std::ssize(algorithms.names));
  for (std::size_t run = 0; run < values.size(); ++run) means.add(rows[run], actions[run], values[run]);
  const Array table = means.mine(comm);
  Index gaps = 0;
  for (Index row = 0; row < table.rows().size(); ++row) {
    const std::span<double> own = table.values<double>().subspan(row * table.width(), table.width());
    const Index missing = std::ranges::count_if(own, [](double value) { return std::isnan(value); });
    gaps += missing;
    if (missing < table.width()) std::ranges::replace_if(own, [](double value) { return std::isnan(value); }, worst);
  }
  if ((gaps = comm.total(gaps)) > 0) {
    comm.warn(fmt::format(
        "{}: lacks {} of an algorithm on an instance. Each counts as {:g}, and an instance with none in no mean",
        runs.files.front(), counted(gaps, "value"), worst));
  }
  inputs.action_names = algorithms.names;
  inputs.feedback = KnownRewards{KnownRewards::Kind::table, {}, table};
}

/// Those of the first repetition.
void read_folds(const Communicator& comm, const Settings& stage, const Instances& instances, Inputs& inputs) {
  const SourceContext uncached{comm};
  const Labels folds = read_labels(uncached, table_of(stage, folds_file, {{"columns", "fold"}}));
  const Labels repetitions = read_labels(uncached, table_of(stage, folds_file, {{"columns", "repetition"}}));
  const std::vector<Index> rows = instances.of_rows(comm, folds);
  const std::vector<Action> codes = comm.gather_all(folds.codes.to_vector<Action>());
  const std::vector<Action> repetition = comm.gather_all(repetitions.codes.to_vector<Action>());
  std::vector<Action> all(instances.names.size(), -1);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (rows[at] >= 0 && repetition[at] == 0) all[rows[at]] = codes[at];
  }
  if (const auto lacking = std::ranges::find(all, -1); lacking != all.end())
    refuse("{}: has no fold for the instance {}; add it, or set 'folds' to a number", folds.files.front(),
           in_quotes(instances.names[lacking - all.begin()]));
  const Range mine = inputs.contexts.values.rows();
  const Array own = Array::distributed(element_of<Action>, {std::ssize(all)}, mine);
  std::copy_n(all.begin() + mine.begin, mine.size(), own.data<Action>());
  inputs.folds = own;
  inputs.options.folds = std::ssize(folds.names);
}

}  // namespace

const std::vector<std::string>& scenario_files() {
  static const std::vector<std::string> files{description_file, features_file, runs_file, folds_file};
  return files;
}

ArrayOutline outline_scenario(const Communicator& comm, const Settings& stage) {
  const Measure measure = read_measure(comm, stage);
  if (stage.given("minimize") && stage.truth("minimize") == measure.is_maximized)
    stage.refuse_key("minimize", "is not as the scenario's description says; remove this key");
  outline_dense(comm, table_of(stage, runs_file, {{"columns", measure.name}}), {}, with_gaps);
  return outline_dense(comm, features_of(stage), {}, with_gaps);
}

void read_scenario(const SourceContext& context, const Settings& stage, Inputs& inputs) {
  const Measure measure = read_measure(context.comm, stage);
  inputs.options.minimize = !measure.is_maximized;
  inputs.measure = measure.cutoff ? "PAR10" : measure.name;
  const Instances instances = read_features(context, stage, inputs);
  read_runs(context, stage, measure, instances, inputs);
  if (!stage.has("folds") && has_file(context.comm, stage, folds_file))
    read_folds(context.comm, stage, instances, inputs);
}

}  // namespace quinkit::bandit
