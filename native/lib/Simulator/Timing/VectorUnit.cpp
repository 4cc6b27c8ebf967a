#include "Timing/VectorUnit.h"

#include <algorithm>
#include <utility>

namespace vpto::sim {

static constexpr uint64_t tag(uint64_t value, uint32_t index) { return value << instructionBits | index; }
static constexpr uint64_t getValue(uint64_t tagged) { return tagged >> instructionBits; }
static constexpr uint32_t getTag(uint64_t tagged) { return tagged % maxInstructions; }

/// Reverses the order of instructions in a pseudo-random half of the cycles, so that ops that always issue together
/// share those cycles. It is its own inverse.
static constexpr uint32_t breakTie(uint32_t index, uint64_t cycle) {
  return cycle * 0x9E3779B97F4A7C15 >> 63 ? index ^ (maxInstructions - 1) : index;
}

void VectorUnit::beginScope(const Instruction &scope) {
  if (cycles.empty()) {
    cycles.resize(horizon);
    full.resize(horizon / 64);
    ready.resize(model.registerCount);
    charged.resize(model.costs.size());
  }
  charged[scope.index] += model.scopeOverhead;
  scopeStart = nextLoop = now;
  end = tag(now, scope.index);
}

int64_t VectorUnit::endScope() {
  stallUntil(getValue(end), getTag(end));
  accessEnd = {};
  accessStart = {};
  return now - scopeStart + model.scopeOverhead;
}

/// Charges the current cycle, and moves to the next. An idle cycle is charged later, to the op that was waited for.
inline void VectorUnit::advance() {
  Cycle &cycle = at(now);
  bool isBusy = cycle.busiest;
  charged[isBusy ? breakTie(getTag(cycle.busiest), now) : 0] += isBusy;
  idle += !isBusy;
  if (cycle.awaited)
    charged[cycle.awaited - 1] += std::exchange(idle, 0);
  inFlight -= cycle.completions;
  cycle = {};
  if (now % 64 == 63)
    full[now % horizon / 64] = {};
  ++now;
  dispatched = 0;
}

void VectorUnit::stallUntil(uint64_t cycle, uint32_t index) {
  while (now < cycle)
    advance();
  charged[index] += std::exchange(idle, 0);
}

inline void VectorUnit::reserve(VectorModel::Resource resource, uint64_t cycle) {
  full[cycle % horizon / 64][resource] |= uint64_t(++at(cycle).used[resource] == model.capacity[resource])
                                          << cycle % 64;
}

inline uint64_t VectorUnit::findFreeCycle(const Cost &cost, uint64_t from) const {
  for (;;) {
    const auto &word = full[from % horizon / 64];
    uint64_t free = ~(word[cost.port] | word[cost.unit]) >> from % 64;
    if (!free) {
      from = (from | 63) + 1;
      continue;
    }
    from += __builtin_ctzll(free);
    uint64_t last = from + cost.interval - 1;
    while (last > from && !(full[last % horizon / 64][cost.unit] >> last % 64 & 1))
      --last;
    if (last == from)
      return from;
    from = last + 1;
  }
}

inline void VectorUnit::issue(const Cost &cost, uint32_t index) {
  // An op ends within three parameters of the last one. This keeps it in the rings, whatever their values are.
  constexpr uint64_t lookahead = horizon - 4 * VectorModel::maxValue - 128;
  while (dispatched == model.dispatchWidth || inFlight == model.window || getValue(end) > now + lookahead)
    advance();
  ++dispatched;
  ++inFlight;

  const uint32_t *registers = model.registers.data();
  Tagged operands = 0;
  for (uint32_t i = cost.firstSource; i < cost.firstResult; ++i)
    operands = std::max(operands, ready[registers[i]]);
  // An operand from an earlier scope is already there.
  if (getValue(operands) > scopeStart)
    operands += tag(cost.operandDelay, 0);
  operands = std::max(operands, accessStart[cost.access]);
  uint64_t start = now;
  if (getValue(operands) > now) {
    start = getValue(operands);
    at(start - 1).awaited = getTag(operands) + 1;
  }

  start = findFreeCycle(cost, start);
  reserve(cost.port, start);
  for (uint64_t cycle = start; cycle < start + cost.interval; ++cycle) {
    if (cost.reservesUnit)
      reserve(cost.unit, cycle);
    at(cycle).busiest = std::max<uint32_t>(at(cycle).busiest, tag(cost.priority, breakTie(index, cycle)));
  }

  for (uint32_t i = cost.firstResult; i < cost.endOfResults; ++i)
    ready[registers[i]] = tag(start + cost.resultLatency, index);
  uint64_t finish = start + std::max(cost.latency, cost.interval);
  ++at(finish - 1).completions;
  accessEnd[cost.access] = std::max(accessEnd[cost.access], finish);
  end = std::max(end, tag(finish, index));
  // The scalar unit is in order, so what follows waits for the value.
  if (cost.access == VectorModel::ScalarLoad)
    stallUntil(start + cost.resultLatency, index);
}

void VectorUnit::orderAccesses(const Cost &cost, uint32_t index) {
  uint64_t last = 0;
  for (unsigned access = 0; access < VectorModel::NoAccess; ++access)
    if (cost.earlier >> access & 1)
      last = std::max(last, accessEnd[access]);
  for (unsigned access = 0; access < VectorModel::NoAccess; ++access)
    if (last && cost.later >> access & 1)
      accessStart[access] = std::max(accessStart[access], tag(last + cost.latency, index));
}

inline void VectorUnit::stall(uint64_t length, uint32_t index) {
  for (; length; --length) {
    // While ops are in flight, they may hide the stall.
    if (!inFlight)
      at(now).awaited = index + 1;
    advance();
  }
}

void VectorUnit::schedule(const Cost &cost, uint32_t index) {
  switch (cost.kind) {
  case Cost::Op:
    return issue(cost, index);
  case Cost::Copy:
    for (uint32_t from = cost.firstSource, to = cost.firstResult; to < cost.endOfResults; ++from, ++to)
      ready[model.registers[to]] = ready[model.registers[from]];
    return;
  case Cost::Barrier:
    return orderAccesses(cost, index);
  case Cost::Stall:
    return stall(cost.latency, index);
  case Cost::BeginLoop:
    stall(std::max(now + cost.latency, nextLoop) - now, index);
    nextLoop = now + cost.interval;
    return;
  case Cost::EndIteration:
    nextLoop += cost.latency;
    return stall(cost.latency, index);
  case Cost::Free:
    return;
  }
}

} // namespace vpto::sim
