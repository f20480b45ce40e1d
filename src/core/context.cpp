#include <quinkit/context.hpp>

#include <iostream>

#include "core/access.hpp"
#include "core/runtime.hpp"

namespace quinkit {

ContextOptions add_default_log(ContextOptions options) {
  if (!options.log)
    options.log = [](const std::string& message) { std::clog << "quinkit: warning: " + message + "\n"; };
  return options;
}

Context::Context(ContextOptions options)
    : comm_(std::make_shared<Communicator>(Communicator().with(add_default_log(std::move(options))))) {}

int Context::rank() const { return comm_->rank(); }

int Context::size() const { return comm_->size(); }

Counters Context::counters() const { return comm_->counters(); }

Runtime::Runtime(const Context& context) : kokkos_(std::make_unique<KokkosRuntime>(Access::comm(context), true)) {}

Runtime::~Runtime() = default;

}  // namespace quinkit
