#pragma once

#include "solvers/bandit/forest/training.hpp"

namespace quinkit::bandit {

/// As in a Forest.
struct Tree {
  std::vector<Node> nodes;
  std::vector<float> gains;
  std::vector<float> leaves;
};

inline Index most_leaves(Index actions) { return std::clamp<Index>((1 << 18) / actions, 256, 4096); }

/// On one thread. A tree that `explores` guesses at rewards of which it has seen little, each tree in its own way.
Tree grow_tree(const Training& training, Draws draws, bool explores);

}  // namespace quinkit::bandit
