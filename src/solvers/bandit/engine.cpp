#include "solvers/bandit/engine.hpp"

#include <cstring>

#include "core/random.hpp"
#include "core/runtime.hpp"
#include "core/threads.hpp"
#include "solvers/bandit/cpu/kernels.hpp"

namespace quinkit::bandit {

template <class T>
Engine<T>::Engine(Rows rows, const Regressions& model, const Options& options)
    : rows_(std::move(rows)), options_(options), weights_(model.weights.size()) {
  const Array& contexts = rows_.contexts;
  const auto add_result = [&]<class Value>(const char* name, const Shape& shape, Value*& values) {
    const Array array = choices_[name] = Array::distributed(element_of<Value>, shape, contexts.rows());
    for_each_block("quinkit::bandit::clear", array.rows().size() * array.row_bytes(), 1 << 21,
                   [&](Range bytes, int) { std::memset(array.bytes() + bytes.begin, 0, bytes.size()); });
    values = array.data<Value>();
  };
  add_result("actions", {contexts.total_rows()}, job_.chosen);
  add_result("scores", {contexts.total_rows()}, job_.scores);
  if (options.top > 0) {
    add_result("ranked_actions", {contexts.total_rows(), options.top}, job_.ranked_actions);
    add_result("ranked_scores", {contexts.total_rows(), options.top}, job_.ranked_scores);
  }
  const bool has_bonus = options.policy != Policy::greedy && options.policy != Policy::uniform && options.alpha > 0;
  factors_.resize(has_bonus ? model.factors.size() : 0);

  job_.contexts = contexts.data<T>();
  job_.columns = static_cast<int>(contexts.width());
  job_.features = static_cast<int>(model.features);
  job_.allowed = rows_.allowed ? rows_.allowed->template data<Word>() : nullptr;
  job_.mask_words = static_cast<int>(divide_up(model.actions, 32));
  job_.numbers = rows_.numbers ? rows_.numbers->template data<Index>() : nullptr;
  job_.first_row = contexts.rows().begin;
  job_.actions = static_cast<int>(model.actions);
  job_.weights = weights_.data();
  job_.factors = factors_.data();
  job_.factor_count = static_cast<int>(has_bonus && !is_forest() ? model.gram_count() : 0);
  job_.alpha = static_cast<T>(options.alpha);
  job_.policy = options.policy;
  job_.minimize = options.minimize;
  job_.random = RandomStream(options.seed, "bandit").for_kernels();
  job_.top = static_cast<int>(options.top);
  job_.overflowed = &overflowed_;
  take_up(model);
  if (!has_gpu() && options.kernel == Kernel::tuned) return;
  device_ = DeviceKernels<T>::make(rows_, job_, options.kernel == Kernel::portable);
  upload_model();
}

template <class T>
void Engine<T>::upload_model() {
  if (device_has_model_ || (is_forest() && forest_.trees == 0)) return;
  is_forest() ? device_->upload_forest(forest_) : device_->upload_model(job_);
  device_has_model_ = true;
}

template <class T>
void Engine<T>::take_up(const Forest& forest) {
  const Index actions = job_.actions;
  const Index pitch = round_up(actions, 4);
  const Index count = std::ssize(forest.leaves) / actions;
  const float sign = options_.minimize ? -1 : 1;
  leaves_.resize(count * pitch);
  for_each_block("quinkit::bandit::pad_leaves", count, 1 << 14, [&](Range some, int) {
    for (Index leaf = some.begin; leaf < some.end; ++leaf) {
      for (Index at = 0; at < actions; ++at) leaves_[leaf * pitch + at] = sign * forest.leaves[leaf * actions + at];
    }
  });
  forest_ = {static_cast<int>(forest.trees()),
             forest.firsts.data(),
             forest.nodes.data(),
             forest.edges.data(),
             leaves_.data(),
             static_cast<int>(pitch),
             sign * forest.offset,
             forest.explores ? static_cast<float>(options_.alpha) : 0};
  for (int tree = 0; tree < forest_.trees; ++tree)
    forest_.most_nodes = std::max(forest_.most_nodes, forest.firsts[tree + 1] - forest.firsts[tree]);
  device_has_model_ = false;
}

template <class T>
void Engine<T>::take_up(const Regressions& model, Index action) {
  const double sign = options_.minimize ? -1 : 1;
  for (Index at = action * model.features; at < (action + 1) * model.features; ++at)
    weights_[at] = static_cast<T>(sign * model.weights[at]);
  const Index size = action < job_.factor_count ? triangle(model.features) : 0;
  for (Index at = action * size; at < (action + 1) * size; ++at) factors_[at] = static_cast<T>(model.factors[at]);
  device_has_model_ = false;
}

template <class T>
void Engine<T>::take_up(const Regressions& model) {
  if (is_forest()) return take_up(model.forest);
  for (Index action = 0; action < model.actions; ++action) take_up(model, action);
}

template <class T>
bool Engine<T>::prefers_device(Index work) const {
  return device_ && (options_.kernel == Kernel::portable || work >= 1 << 22);
}

template <class T>
bool Engine<T>::select(Range rows) {
  if (rows.size() == 0) return true;
  const Index each = is_forest() ? forest_work(forest_.trees, job_.actions) / 16
                                 : job_.actions * (job_.features + 8) + std::ssize(factors_);
  if (!prefers_device(rows.size() * each)) {
    const auto choose_from = [this](Index row, const T* scores) {
      choose(job_, row, job_.draws(row), [scores](Action action) { return scores[action]; });
    };
    is_forest() ? cpu::score_by_forest<T>(job_, forest_, rows, choose_from) : cpu::select(job_, rows);
    return overflowed_ == 0;
  }
  upload_model();
  on_device_.push_back(rows);
  return device_->select(rows);
}

template <class T>
const Arrays& Engine<T>::choices() {
  for (const Range rows : on_device_) device_->download(rows, job_);
  on_device_.clear();
  return choices_;
}

template <class T>
void Engine<T>::value(Range rows, const KnownRewards& log, Valued* valued) const {
  if (is_forest()) {  // which does not explore a log, so its scores are its means
    return cpu::score_by_forest<T>(job_, forest_, rows, [&](Index row, const T* means) {
      valued[row] = value_row(
          job_, row, log, [&](Action action) { return means[action]; },
          [&](Action action) { return ActionScore<T>{means[action], 0, means[action]}; });
    });
  }
  for_each_block("quinkit::bandit::value", rows.size(), 256, [&](Range some, int) {
    for (Index row = rows.begin + some.begin; row < rows.begin + some.end; ++row) {
      const Draws draws = job_.draws(row);
      const auto mean = [&](Action action) { return job_.mean(row, action); };
      valued[row] = value_row(job_, row, log, mean, [&](Action action) {
        const T centre = mean(action);
        const T width = job_.factor_count > 0 ? job_.width(row, job_.factor_count > 1 ? action : 0) : 0;
        return ActionScore<T>{centre, job_.policy == Policy::thompson ? job_.alpha * width : 0,
                              job_.score(centre, width, draws, action)};
      });
    }
  });
}

template <class T>
void Engine<T>::add_terms(const Terms& terms, const Observations& seen, Index* limbs) {
  if (prefers_device(8 * std::ssize(seen.items) * terms.limbs_per_group()))
    return device_->add_terms(terms, seen, limbs);
  cpu::add_terms(job_, terms, seen, limbs);
}

template class Engine<float>;
template class Engine<double>;

}  // namespace quinkit::bandit
