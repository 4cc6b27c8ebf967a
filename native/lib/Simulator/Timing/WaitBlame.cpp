#include "Timing/WaitBlame.h"

#include <utility>

namespace vpto::sim {

static void blame(Path &path, uint64_t wait, double cycles) {
  if (wait && cycles > 0)
    path.add(wait, cycles);
}

void WaitBlame::addStall(uint64_t wait, double cycles, double latency) {
  pending.latency += latency;
  if (cycles > pending.stall) {
    pending.wait = wait;
    pending.stall = cycles;
  }
}

void WaitBlame::addWork(BlockPipe pipe, double cycles, double idle, Path &path) {
  if (pipe.agent.pipe == Pipe::S) {
    pending.scalarWork += cycles;
  } else {
    if (pending.wait || !(top.pipe == pipe))
      enter(pipe, idle, path);
    top.work += cycles;
  }
  workSinceLoss += cycles;
}

void WaitBlame::enter(BlockPipe pipe, double idle, Path &path) {
  Edge edge = std::exchange(pending, {});
  double total = edge.latency, scalarWork = edge.scalarWork, longest = 0;
  const Stage *stage = &top;
  for (; stage && !(stage->pipe == pipe); stage = stage->below.get()) {
    total += stage->entry.latency + stage->work + stage->earlierWork;
    scalarWork += stage->entry.scalarWork;
    longest = std::max(longest, stage->work + stage->earlierWork);
  }
  if (!stage) {
    top = {pipe, edge, 0, 0, std::make_shared<Stage>(std::move(top))};
    return;
  }
  longest = std::max({longest, stage->work, scalarWork});
  blame(path, lastWait, lastLoss);
  lastWait = edge.wait;
  lastLoss = std::min(idle, total + stage->work + scalarWork - longest);
  workSinceLoss = edge.latency;
  top = {pipe, stage->entry, 0, stage->earlierWork + longest, stage->below};
}

void WaitBlame::finish(Path &path) const {
  blame(path, lastWait, std::min(lastLoss, workSinceLoss));
  blame(path, pending.wait, std::min(pending.stall, pending.latency + pending.scalarWork));
  for (const Stage *stage = &top; stage; stage = stage->below.get()) {
    const Edge &edge = stage->entry;
    blame(path, edge.wait, std::min(edge.stall, edge.latency + edge.scalarWork + stage->work + stage->earlierWork));
  }
}

} // namespace vpto::sim
