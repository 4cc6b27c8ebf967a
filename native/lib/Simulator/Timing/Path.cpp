#include "Timing/Path.h"

#include <algorithm>

namespace vpto::sim {

static void combineCharges(std::vector<Path::Charge> &charges) {
  std::stable_sort(charges.begin(), charges.end(), [](const auto &a, const auto &b) { return a.key < b.key; });
  size_t kept = 0;
  for (const Path::Charge &charge : charges)
    if (kept && charges[kept - 1].key == charge.key)
      charges[kept - 1].cycles += charge.cycles;
    else
      charges[kept++] = charge;
  charges.resize(kept);
}

Path::Node::~Node() {
  // Destroying a long chain recursively would overflow the stack.
  while (isExclusive(parent))
    parent = std::shared_ptr<Node>(std::move(parent->parent));
}

void Path::combineIfLong(Node &node) {
  if (node.charges.size() < 2 * node.combined + 256)
    return;
  combineCharges(node.charges);
  node.combined = node.charges.size();
}

void Path::add(uint64_t key, double cycles) {
  if (!isExclusive(head)) {
    auto node = std::make_shared<Node>();
    node->parent = std::move(head);
    node->charges.reserve(4);
    head = std::move(node);
  }
  head->charges.push_back({key, cycles});
  combineIfLong(*head);
}

size_t Path::compact() {
  size_t length = 0;
  for (Node *node = head.get(); node && !node->isFrozen; node = node->parent.get(), ++length)
    while (isExclusive(node->parent)) {
      std::shared_ptr<Node> parent = std::move(node->parent);
      node->charges.insert(node->charges.end(), parent->charges.begin(), parent->charges.end());
      node->parent = std::move(parent->parent);
      combineIfLong(*node);
    }
  return length;
}

std::vector<Path::Charge> Path::getTotals() const {
  std::vector<Charge> totals;
  for (const Node *node = head.get(); node; node = node->parent.get())
    totals.insert(totals.end(), node->charges.begin(), node->charges.end());
  combineCharges(totals);
  return totals;
}

Path Path::freeze() const {
  Path frozen;
  frozen.head = std::make_shared<Node>();
  frozen.head->charges = getTotals();
  frozen.head->isFrozen = true;
  return frozen;
}

} // namespace vpto::sim
