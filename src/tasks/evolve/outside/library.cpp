#include <dlfcn.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "core/error.hpp"
#include "core/stopwatch.hpp"
#include "tasks/evolve/outside/workers.hpp"
#include "tasks/evolve/quinkit_objective.h"

namespace quinkit::evolve {
namespace {

/// The calls run on threads of their own, so that the rank can go on answering the others.
class LibraryWorkers final : public Workers {
 public:
  LibraryWorkers(const std::string& path, Index count, Index genes) : path_(path), genes_(genes), idle_(count) {
    void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) refuse("the objective's library cannot be loaded: {}", dlerror());
    function_ = reinterpret_cast<decltype(function_)>(dlsym(library, "quinkit_objective_v1"));
    if (function_ == nullptr) refuse("{}: exports no quinkit_objective_v1; in C++, include quinkit_objective.h", path);
    for (Index worker = 0; worker < count; ++worker)
      threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }

  Index idle() const override { return idle_; }
  bool takes_batches() const override { return true; }

  void start(Index first, std::span<const double> rows) override {
    --idle_;
    const std::lock_guard lock(mutex_);
    waiting_.emplace_back(first, std::vector(rows.begin(), rows.end()));
    has_work_.notify_one();
  }

  std::vector<Finished> wait(double seconds, std::string& failure) override {
    std::unique_lock lock(mutex_);
    has_results_.wait_for(lock, std::chrono::duration<double>(seconds), [&] { return returned_ > 0; });
    idle_ += std::exchange(returned_, 0);
    if (status_ != 0) failure = fmt::format("{}: quinkit_objective_v1 returned {}", path_, status_);
    return std::exchange(finished_, {});
  }

  /// A call cannot be interrupted, so one that takes long is left to end after the checkpoint.
  std::vector<Finished> abandon() override {
    std::unique_lock lock(mutex_);
    is_abandoned_ = true;
    has_results_.wait_for(lock, std::chrono::seconds(2), [&] { return idle_ + returned_ == std::ssize(threads_); });
    return std::exchange(finished_, {});
  }

 private:
  /// A batch is cut into calls of about a second, so that a stop loses little.
  void serve(const std::stop_token& stop) {
    Index most = 1;
    std::unique_lock lock(mutex_);
    while (has_work_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
      const auto [first, rows] = std::move(waiting_.front());
      waiting_.pop_front();
      const Index count = std::ssize(rows) / genes_;
      for (Index done = 0; done < count && status_ == 0 && !is_abandoned_;) {
        lock.unlock();
        std::vector<double> values(std::min(most, count - done));
        const Stopwatch calling;
        const int status = function_(&rows[done * genes_], values.size(), genes_, values.data());
        const double per_second = static_cast<double>(values.size()) / std::max(calling.seconds(), 1e-6);
        most = std::clamp<Index>(static_cast<Index>(per_second), 1, 16 * std::min(most, count));
        lock.lock();
        if (status != 0) status_ = status;
        for (Index at = 0; status == 0 && at < std::ssize(values); ++at)
          finished_.push_back({first + done++, values[at]});
      }
      ++returned_;
      has_results_.notify_one();
    }
  }

  std::string path_;
  Index genes_;
  Index idle_;
  decltype(&quinkit_objective_v1) function_ = nullptr;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::condition_variable has_results_;
  std::deque<std::pair<Index, std::vector<double>>> waiting_;
  bool is_abandoned_ = false;
  std::vector<Finished> finished_;
  Index returned_ = 0;
  int status_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace

std::unique_ptr<Workers> make_library_workers(const std::string& path, Index count, Index genes) {
  return std::make_unique<LibraryWorkers>(path, count, genes);
}

}  // namespace quinkit::evolve
