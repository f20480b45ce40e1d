#include <quinkit/solver.hpp>

#include "core/packed_state.hpp"

namespace quinkit {
namespace {

void require(bool is_in_turn, const char* problem) {
  if (!is_in_turn) throw std::logic_error(problem);
}

}  // namespace

// Not inline: nvcc lays out a lambda's implicit captures in another order than g++, and a GPU build links both.
Array SavedState::read_rows(const Communicator& comm, const std::string& name, std::optional<Range> rows) const {
  Array array;
  comm.together([&] { array = read_part(name, rows ? *rows : comm.my_share(rows_in(name))); });
  return array;
}

SolverBase::SolverBase(std::unique_ptr<Steps>&& steps) : steps_(std::move(steps)) {}
SolverBase::SolverBase(SolverBase&&) noexcept = default;
SolverBase& SolverBase::operator=(SolverBase&&) noexcept = default;
SolverBase::~SolverBase() = default;

bool SolverBase::has_work() const { return steps_->has_work(); }

Progress SolverBase::progress() const { return steps_->progress(); }

void SolverBase::guarded(const std::string& region, const Pause& pause, const std::function<void(const Pause&)>& work) {
  require(phase_ != Phase::finished, "this solver has finished");
  require(phase_ != Phase::broken, "this solver has thrown; restore its state in a new one");
  const Region marked(steps_->comm(), region);
  phase_ = Phase::broken;
  if (pause) {
    work(pause);
  } else {
    steps_->comm().heed_stop_requests();
    work([this] { steps_->comm().heed_stop_requests(); });
  }
  phase_ = Phase::running;
}

void SolverBase::step(const Pause& pause) {
  require(has_work(), "this solver has no steps left");
  guarded(steps_->step_region, pause, [this](const Pause& given) { steps_->step(given); });
}

void SolverBase::finish_with(const Pause& pause, const std::function<void(const Pause&)>& conclude) {
  while (has_work()) step(pause);
  guarded(steps_->finish_region, pause, conclude);
  phase_ = Phase::finished;
}

std::vector<std::byte> SolverBase::state() {
  require(phase_ != Phase::finished, "this solver has finished");
  const Region region(steps_->comm(), "quinkit::state");
  Arrays arrays = steps_->state();
  arrays.merge(steps_->settled_state());
  return pack_state(steps_->comm(), steps_->problem(), arrays);
}

void SolverBase::restore(std::span<const std::byte> state) {
  require(phase_ == Phase::fresh, "a state can be restored only before the first step");
  std::unique_ptr<SavedState> saved;
  steps_->comm().together([&] { saved = unpack_state(steps_->problem(), state); });
  guarded("quinkit::restore", [] {}, [&](const Pause&) { steps_->restore(*saved); });
}

}  // namespace quinkit
