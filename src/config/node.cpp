#include "config/node.hpp"

#include <algorithm>
#include <utility>

#include "config/scalars.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace quinkit {

const Node* Node::find(std::string_view key) const {
  const auto found = std::find_if(children.begin(), children.end(), [&](const Node& each) { return each.name == key; });
  return is(Form::map) && found != children.end() ? &*found : nullptr;
}

Node* Node::find(std::string_view key) { return const_cast<Node*>(std::as_const(*this).find(key)); }

void set_path(Node& root, std::string_view path, Node value) {
  constexpr std::size_t deepest = 32;
  const std::vector<std::string> keys = split(path, '.');
  if (keys.size() > deepest || std::ranges::contains(keys, std::string_view())) {
    refuse("{}: {} is not a path of keys, such as stages.clusters.k", value.origin.place, in_quotes(path));
  }
  Node* node = &root;
  for (auto next = keys.begin(); next != keys.end(); ++next) {
    if (const std::optional<Index> item = parse_integer(*next); item && node->is(Node::Form::list)) {
      if (*item < 0 || *item >= std::ssize(node->children))
        refuse("{}: {} has {}, counted from 0", value.origin.place, in_quotes(join({keys.begin(), next}, ".")),
               counted(std::ssize(node->children), "item"));
      node = &node->children[*item];
      continue;
    }
    if (node->is(Node::Form::scalar) || node->is(Node::Form::list)) {
      Node shorthand = std::exchange(*node, Node{.name = node->name, .origin = node->origin});
      shorthand.name = shorthand_key;
      node->children.push_back(std::move(shorthand));
    }
    node->form = Node::Form::map;
    auto end = keys.end();
    while (end - next > 1 && node->find(join({next, end}, ".")) == nullptr) --end;
    const std::string key = join({next, end}, ".");
    if (node->find(key) == nullptr) node->children.push_back({.name = key, .origin = value.origin});
    node = node->find(key);
    next = end - 1;
  }
  value.name = node->name;
  *node = std::move(value);
}

}  // namespace quinkit
