#include "Timing/VectorScoreboard.h"

#include <algorithm>
#include <utility>

namespace vpto::sim {

static constexpr uint64_t tag(uint64_t value, uint32_t index) { return value << instructionBits | index; }
static constexpr uint64_t getValue(uint64_t tagged) { return tagged >> instructionBits; }
static constexpr uint32_t getTag(uint64_t tagged) { return tagged % maxInstructions; }

/// Returns the op's claim to the cycles in which it is busy. Pseudo-random bits below the priority let ops that always
/// issue together share their cycles.
static constexpr uint32_t getClaim(uint8_t priority, uint32_t index, uint64_t start) {
  uint64_t mixed = (start << 8 ^ index) * 0x9E3779B97F4A7C15;
  return tag(priority << 6 | mixed >> 58, index);
}
static_assert(8 + 6 + instructionBits <= 32);

inline void VectorScoreboard::Calendar::reserve(VectorModel::Resource resource, uint8_t capacity, uint64_t cycle) {
  full[cycle % horizon / 64][resource] |= uint64_t(++at(cycle).used[resource] == capacity) << cycle % 64;
}

inline uint64_t VectorScoreboard::Calendar::findFreeCycle(const Cost &cost, uint64_t from) const {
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

VectorScoreboard::VectorScoreboard(const VectorModel &model)
    : model(model), calendar(std::make_unique<Calendar>()), ready(model.registerCount), charged(model.costs.size()) {}

void VectorScoreboard::beginScope(uint32_t scope) {
  charged[scope] = model.scopeOverhead;
  lowest = highest = scope;
  skipped = 0;
  scopeStart = nextLoop = now;
  end = tag(now, scope);
  accessEnd = {};
  accessStart = {};
}

void VectorScoreboard::run(uint32_t first, uint32_t last) {
  lowest = std::min(lowest, first);
  highest = std::max(highest, last);
  for (uint32_t index = first; index <= last; index = model.costs[index].next)
    if (const Cost &cost = model.costs[index]; cost.kind == Cost::Op)
      issue(cost, index);
    else
      runControl(cost, index);
}

/// Returns all that can affect the times of later ops, counted from `now`.
std::vector<uint64_t> VectorScoreboard::getRelativeState() const {
  std::vector<uint64_t> state = {uint64_t(dispatched), uint64_t(idle)};
  // At most one parameter is ever added to a past time, so older ones are all alike.
  auto add = [&](uint64_t time) {
    state.push_back(time > scopeStart && time + VectorModel::maxValue > now ? time + VectorModel::maxValue - now : 0);
  };
  add(nextLoop);
  for (Tagged each : ready)
    add(getValue(each));
  for (unsigned access = 0; access < VectorModel::NoAccess; ++access) {
    add(accessEnd[access]);
    add(getValue(accessStart[access]));
  }
  for (uint64_t time = now; time < getValue(end); ++time) {
    const Cycle &cycle = calendar->at(time);
    state.push_back(cycle.completions);
    state.insert(state.end(), std::begin(cycle.used), std::end(cycle.used));
  }
  return state;
}

/// A loop soon reaches a periodic state. Brent's algorithm finds the period, and whole periods are then skipped.
void VectorScoreboard::repeat(uint64_t count, uint64_t length, const std::function<void()> &body) {
  // Comparing states must cost less than the ops between two comparisons.
  uint64_t step = 1 + (1024 + ready.size()) / length;
  std::vector<uint64_t> savedState;
  std::vector<int64_t> savedCharges;
  int64_t savedTime = 0;
  uint64_t done = 0, savedAt = 0;
  while (count - done >= 3 * step) {
    for (uint64_t i = 0; i < step; ++i)
      body();
    done += step;
    std::vector<uint64_t> state = getRelativeState();
    if (state == savedState) {
      uint64_t period = done - savedAt, periods = (count - done) / period;
      skipped += periods * (now + skipped - savedTime);
      for (uint32_t index = lowest; index <= highest; ++index)
        charged[index] += periods * (charged[index] - savedCharges[index - lowest]);
      done += periods * period;
      break;
    }
    if (done >= 2 * savedAt) {
      savedAt = done;
      savedState = std::move(state);
      savedCharges.assign(&charged[lowest], &charged[highest] + 1);
      savedTime = now + skipped;
    }
  }
  for (; done < count; ++done)
    body();
}

ScopeTime VectorScoreboard::endScope() {
  stallUntil(getValue(end), getTag(end));
  ScopeTime time{int64_t(now - scopeStart) + skipped + model.scopeOverhead, {}};
  for (uint32_t index = lowest; index <= highest; ++index)
    if (charged[index])
      time.shares.emplace_back(index, std::exchange(charged[index], 0));
  return time;
}

/// Moves on by at least one cycle, until both limits are met, and charges the cycles that it passes. An idle cycle is
/// charged later, to the op that was waited for.
inline void VectorScoreboard::advance(uint64_t until, int maxInFlight) {
  // The engine is built without strict aliasing, so members would be reloaded after each store.
  Calendar &rings = *calendar;
  int64_t *cycles = charged.data(), idleCycles = idle;
  uint64_t time = now;
  int ops = inFlight;
  do {
    Cycle &cycle = rings.at(time);
    if (cycle.busiest)
      ++cycles[getTag(cycle.busiest)];
    else
      ++idleCycles;
    if (idleCycles && cycle.awaited)
      cycles[cycle.awaited - 1] += std::exchange(idleCycles, 0);
    ops -= cycle.completions;
    cycle = {};
    if (time % 64 == 63)
      std::fill_n(rings.full[time % Calendar::horizon / 64], VectorModel::resourceCount, 0);
  } while (++time < until || ops > maxInFlight);
  now = time;
  idle = idleCycles;
  inFlight = ops;
  dispatched = 0;
}

void VectorScoreboard::stallUntil(uint64_t cycle, uint32_t index) {
  if (now < cycle)
    advance(cycle, inFlight);
  charged[index] += std::exchange(idle, 0);
}

void VectorScoreboard::issue(const Cost &cost, uint32_t index) {
  if (dispatched == model.dispatchWidth || inFlight == model.window)
    advance(0, model.window - 1);
  // An op ends within three parameters of the last one. This keeps it in the rings, whatever their values are.
  constexpr uint64_t lookahead = Calendar::horizon - 4 * VectorModel::maxValue - 128;
  if (getValue(end) > now + lookahead)
    stallUntil(getValue(end) - lookahead, getTag(end));
  ++dispatched;
  ++inFlight;

  Calendar &rings = *calendar;
  Tagged *registers = ready.data();
  Tagged operands = std::max(
      {registers[cost.sources[0]], registers[cost.sources[1]], registers[cost.sources[2]], registers[cost.sources[3]]});
  // An operand from an earlier scope is already there.
  if (cost.operandDelay && getValue(operands) > scopeStart)
    operands += tag(cost.operandDelay, 0);
  operands = std::max(operands, accessStart[cost.access]);
  uint64_t start = now;
  if (getValue(operands) > start) {
    start = getValue(operands);
    rings.at(start - 1).awaited = getTag(operands) + 1;
  }

  start = rings.findFreeCycle(cost, start);
  uint32_t claim = getClaim(cost.priority, index, start - scopeStart);
  rings.reserve(cost.port, model.capacity[cost.port], start);
  uint64_t cycle = start, released = start + cost.interval;
  do {
    if (cost.reservesUnit)
      rings.reserve(cost.unit, model.capacity[cost.unit], cycle);
    rings.at(cycle).busiest = std::max(rings.at(cycle).busiest, claim);
  } while (++cycle < released);

  registers[cost.results[0]] = registers[cost.results[1]] = tag(start + cost.resultLatency, index);
  uint64_t finish = std::max(start + cost.latency, released);
  ++rings.at(finish - 1).completions;
  end = std::max(end, tag(finish, index));
  accessEnd[cost.access] = std::max(accessEnd[cost.access], finish);
  // The scalar unit is in order, so what follows waits for the value.
  if (cost.access == VectorModel::ScalarLoad)
    stallUntil(start + cost.resultLatency, index);
}

void VectorScoreboard::orderAccesses(const Cost &cost, uint32_t index) {
  uint64_t last = 0;
  for (unsigned access = 0; access < VectorModel::NoAccess; ++access)
    if (cost.earlier >> access & 1)
      last = std::max(last, accessEnd[access]);
  for (unsigned access = 0; access < VectorModel::NoAccess; ++access)
    if (last && cost.later >> access & 1)
      accessStart[access] = std::max(accessStart[access], tag(last + cost.latency, index));
}

inline void VectorScoreboard::stall(uint64_t length, uint32_t index) {
  uint64_t until = now + length, drained = std::min(until, getValue(end));
  // While ops are in flight, they may hide the stall.
  if (now < drained)
    advance(drained, inFlight);
  if (now == until)
    return;
  // Nothing is scheduled in the remaining cycles, so they need not be visited.
  std::fill_n(calendar->full[now % Calendar::horizon / 64], VectorModel::resourceCount, 0);
  charged[index] += std::exchange(idle, 0) + (until - now);
  now = until;
  dispatched = 0;
}

void VectorScoreboard::runControl(const Cost &cost, uint32_t index) {
  switch (cost.kind) {
  case Cost::Copy:
    for (uint32_t i = cost.firstCopy; i < cost.endOfCopies; ++i)
      ready[model.copies[i].second] = ready[model.copies[i].first];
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
  case Cost::Op:
  case Cost::Free:
    return;
  }
}

} // namespace vpto::sim
