#include "tasks/evolve/tuned_stage.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "tasks/evolve/parameters.hpp"

namespace quinkit::evolve {
namespace {

/// Below this a stage gains little from more ranks, and every rank has room for all of it.
constexpr double small_stage_bytes = 200e6;

/// Each level multiplies the work, and doubles that of checking it.
constexpr int deepest_tuning = 4;

int tuning_depth(const Node& search) {
  const Node* const objective = search.find("objective");
  const Node* const stage = objective != nullptr ? objective->find("stage") : nullptr;
  return stage != nullptr ? 1 + tuning_depth(*stage) : 0;
}

}  // namespace

StageTemplate::StageTemplate(KindOf kind_of, const Settings& search)
    : search_(search),
      objective_(search.map("objective")),
      stage_(objective_.map("stage")),
      kind_(kind_of(stage_.node(), stage_.where())),
      names_(parameter_names(search)) {}

Settings StageTemplate::with(std::span<const double> candidate) const {
  Node node = stage_.node();
  const Node& bounds = *search_.node().find("bounds");
  for (std::size_t at = 0; at < names_.size(); ++at)
    set_path(
        node, names_[at],
        {.form = Node::Form::scalar, .text = fmt::format("{}", candidate[at]), .origin = bounds.children[at].origin});
  return {node, kind_.keys, stage_.where()};
}

std::vector<double> StageTemplate::corner(bool high) const {
  std::vector<double> candidate;
  for (const Gene& gene : plan_of(search_, 0).genes) candidate.push_back(high ? gene.high : gene.low);
  return candidate;
}

std::string StageTemplate::describe(std::span<const double> candidate) const {
  std::vector<std::string> values;
  values.reserve(names_.size());
  for (std::size_t at = 0; at < names_.size(); ++at)
    values.push_back(fmt::format("{} = {}", names_[at], candidate[at]));
  return join(values);
}

TaskOutline StageTemplate::outline(const OutlineContext& context) const {
  if (search_.is_list("bounds"))
    search_.refuse_key("bounds", "must name the stage's keys to tune, as in {alpha: [0, 2]}");
  if (tuning_depth(search_.node()) > deepest_tuning)
    objective_.refuse_key(
        "stage",
        fmt::format("tuned stages may lie within each other {} deep; tune several keys in one", deepest_tuning));
  const OutlineContext within{context.comm, context.earlier, context.ranks};
  kind_.outline(within, with(corner(false)));
  TaskOutline outline = kind_.outline(within, with(corner(true)));
  std::vector<std::string> numbers;
  for (const auto& [name, each] : outline.results) {
    if (each.shape.empty() && each.element.kind != Element::Kind::complex) numbers.push_back(name);
  }
  if (std::ranges::count(numbers, result()) == 0) {
    objective_.refuse_key("result", fmt::format("with these keys the stage has no single number {}; {}",
                                                in_quotes(result()), suggest(result(), numbers)));
  }
  return outline;
}

TunedStage::TunedStage(const SourceContext& context, StageTemplate stage, bool counts_failures_as_worst)
    : stage_(std::move(stage)),
      counts_failures_as_worst_(counts_failures_as_worst),
      job_(context.comm),
      self_(job_.alone()),
      is_alone_(stage_.outline({job_, *context.outlines, 1}).bytes <= small_stage_bytes),
      runners_((is_alone_ ? self_ : job_).muted()),
      context_{runners_, context.seed,    context.earlier_stage, context.outlines,
               &cache_,  context.version, stage_.result()} {
  on_all_ranks([&] { stage_.kind().load(context_, stage_.with(stage_.corner(false))); });
}

void TunedStage::on_all_ranks(const std::function<void()>& work) const {
  if (!is_alone_) return work();
  job_.together(work);
}

std::unique_ptr<Task> TunedStage::load(std::span<const double> candidate) const {
  std::unique_ptr<Task> task = stage_.kind().load(context_, stage_.with(candidate));
  task->prepare();
  return task;
}

void TunedStage::start(Index first, std::span<const double> rows) {
  number_ = first;
  candidate_.assign(rows.begin(), rows.end());
}

std::vector<Finished> TunedStage::advance(double seconds) {
  const Stopwatch running;
  if (!task_) task_ = load(candidate_);
  while (task_->has_work()) {
    task_->step(pause());
    if (runners_.any(running.seconds() > seconds)) return {};
  }
  task_->conclude(pause());
  const double value = as_doubles(task_->results().at(stage_.result())).front();
  abandon();
  return {{number_, value}};
}

std::vector<Finished> TunedStage::wait(double seconds, std::string& failure) {
  if (candidate_.empty()) return {};
  std::string problem;
  try {
    return advance(seconds);
  } catch (const Interrupted&) {
    task_.reset();  // the dispatcher asks the driver next, which stops
    return {};
  } catch (const InputError& error) {
    problem = error.what();
  } catch (const ObjectiveError& error) {
    problem = error.what();
  }
  if (!counts_failures_as_worst_)
    failure =
        fmt::format("with {}: {}. Narrow 'bounds', or set 'on_failure: worst'", stage_.describe(candidate_), problem);
  abandon();
  return failure.empty() ? std::vector<Finished>{{number_, NAN}} : std::vector<Finished>();
}

std::vector<Finished> TunedStage::abandon() {
  task_.reset();
  candidate_.clear();
  return {};
}

Arrays TunedStage::results_for(std::span<const double> best) {
  Arrays results;
  context_.trial_result.clear();
  on_all_ranks([&] {
    const std::unique_ptr<Task> task = load(best);
    while (task->has_work()) {
      task->step(pause());
      runners_.heed_stop_requests();
    }
    task->conclude(pause());
    for (auto& [name, array] : task->results()) {
      for (std::string* other : {&array.row_keys, &array.value_names}) {
        if (!other->empty()) other->insert(0, tuned_prefix);
      }
      results[tuned_prefix + name] = is_alone_ ? array.as_whole() : array;
    }
  });
  return results;
}

}  // namespace quinkit::evolve
