// Runs the blocks of a launch on several threads.
//
// A launch is a sequence of phases, which barriers between blocks separate; most have just one. Within a phase blocks
// do not see each other, and their results are merged in order of their indices. So nothing depends on the scheduling.

#include "Debugger/LaunchDebugger.h"
#include "SharedArray.h"
#include "Timing/Profiler.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <future>
#include <stdexcept>

namespace vpto::sim {
namespace {

class Launch : public Simulation {
public:
  Launch(const Kernel &kernel, std::vector<Array> given, std::vector<ArgumentValue> values,
         const LaunchOptions &chosen);

  Progress resume(double seconds) override;
  Outcome getOutcome() const override;
  std::string getUndefinedBytes(size_t array) const override { return arrays.at(array).getUndefinedBytes(); }
  Debugger *getDebugger() override { return debugger.get(); }

private:
  struct Entry {
    std::unique_ptr<Block> block;
    bool isClaimed = false;
  };

  void addArrays(std::vector<Array> given);
  std::unique_ptr<Block> makeBlock(int64_t index);
  void work(const std::function<bool()> &isTimeUp);
  std::optional<int64_t> claim();
  void mergeInOrder();
  void merge(Block &block);
  void endPhase();

  const std::shared_ptr<const Program> program;
  const std::vector<ArgumentValue> arguments;
  LaunchOptions options;
  int64_t firstBlock, endBlock;
  std::deque<SharedArray> arrays;
  /// Set if there are arrays on the chip.
  std::shared_ptr<OriginTable> chipOrigins;
  /// The origins of values in GM. Blocks read the copy, which changes only between phases.
  OriginTable origins, committedOrigins;
  Barriers barriers;
  std::unique_ptr<LaunchDebugger> debugger;
  std::unique_ptr<Profiler> profiler;
  std::shared_ptr<const Profile> profile;

  /// Guards everything below, and the merging into `arrays`.
  std::mutex mutex;
  std::condition_variable merged;
  /// The blocks that have started and are not yet merged. If the kernel has barriers, they stay until the end.
  std::map<int64_t, Entry> blocks;
  int64_t nextToStart, nextToMerge, phaseBudget;
  /// The blocks from this one on no longer matter, since an earlier one has stopped the run.
  std::atomic<int64_t> cutoff;
  bool isPausing = false, isDone = false, hasTrapped = false, isBroken = false;

  int64_t steps = 0, finishedBlocks = 0;
  Log log;
  std::vector<int64_t> counts;
  /// The last value of each vector register.
  std::vector<Vector> registers;
};

Launch::Launch(const Kernel &kernel, std::vector<Array> given, std::vector<ArgumentValue> values,
               const LaunchOptions &chosen)
    : program(kernel.program), arguments(std::move(values)), options(chosen), log(*program),
      counts(program->instructions.size()), registers(program->vectorCount) {
  nextToStart = nextToMerge = firstBlock = options.onlyBlock.value_or(0);
  if (firstBlock < 0 || firstBlock >= options.blocks || options.stepLimit < 1)
    throw std::invalid_argument("the launch has no such block, or no steps");
  cutoff = endBlock = options.onlyBlock ? firstBlock + 1 : options.blocks;
  phaseBudget = options.stepLimit = std::min(options.stepLimit, int64_t(1) << 62);
  addArrays(std::move(given));
  if (options.debug) {
    debugger = std::make_unique<LaunchDebugger>(*program, arrays);
    options.timing = nullptr;
  } else if (options.timing) {
    profiler = Profiler::create(*program, options);
  }
  options.threads = chipOrigins || debugger ? 1 : std::clamp<int64_t>(options.threads, 1, endBlock - firstBlock);
}

void Launch::addArrays(std::vector<Array> given) {
  if (arguments.size() != program->parameters.size())
    throw std::invalid_argument("the kernel has another number of parameters");
  std::vector<std::optional<Space>> spaces(given.size());
  std::vector<bool> writable(given.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Value &parameter = program->parameters[i];
    std::optional<size_t> array = arguments[i].array;
    bool needsArray = parameter.kind == Kind::Pointer && parameter.element != Element::Unknown;
    bool fits = array ? parameter.kind == Kind::Pointer && *array < given.size() &&
                            spaces[*array].value_or(parameter.space) == parameter.space
                      : !needsArray;
    if (!fits || arguments[i].mask.size() > vectorBytes)
      throw std::invalid_argument(concat({"argument ", i, " does not fit its parameter"}));
    if (array) {
      spaces[*array] = parameter.space;
      writable[*array] = writable[*array] || program->effects[i].mayWrite;
    }
  }
  for (size_t i = 0; i < given.size(); ++i)
    if (arrays.emplace_back(std::move(given[i]), spaces[i].value_or(Space::GM), writable[i]).isOnChip() && !chipOrigins)
      chipOrigins = std::make_shared<OriginTable>();
}

std::unique_ptr<Block> Launch::makeBlock(int64_t index) {
  auto block = std::make_unique<Block>(*program, options, index,
                                       chipOrigins ? chipOrigins : std::make_shared<OriginTable>(), committedOrigins);
  for (const SharedArray &array : arrays)
    array.attach(*block);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const ArgumentValue &argument = arguments[i];
    const Value &parameter = program->parameters[i];
    Scalar scalar{argument.bits};
    if (argument.array)
      scalar.buffer = &block->memories.getArgument(*argument.array).whole;
    else if (int width = getBitWidth(parameter.element); isInteger(parameter.element))
      scalar.bits = signExtend(scalar.bits, width);
    else
      scalar.bits = zeroExtend(scalar.bits, width);
    block->setParameter(parameter, scalar, argument.mask);
  }
  if (debugger)
    block->observer = debugger->observe(*block);
  else if (profiler)
    block->observer = profiler->observe(index);
  block->beginPhase(phaseBudget);
  return block;
}

//===- Scheduling ---------------------------------------------------------===//

Progress Launch::resume(double seconds) {
  if (isBroken)
    throw std::logic_error("the launch has failed");
  if (debugger)
    debugger->clearStop();
  using WallClock = std::chrono::steady_clock;
  auto isTimeUp = [seconds, start = WallClock::now()] {
    return std::chrono::duration<double>(WallClock::now() - start).count() >= seconds;
  };
  for (isPausing = false; !isDone && !isPausing;) {
    std::vector<std::future<void>> helpers;
    for (unsigned thread = 1; thread < options.threads; ++thread)
      helpers.push_back(std::async(std::launch::async, [&] { work(isTimeUp); }));
    work(isTimeUp);
    for (std::future<void> &helper : helpers)
      helper.get();
    if (nextToMerge >= cutoff)
      endPhase();
  }
  int64_t unmerged = 0;
  for (auto entry = blocks.lower_bound(nextToMerge); entry != blocks.end(); ++entry)
    unmerged += entry->second.block->getSteps();
  return {isDone, finishedBlocks, steps + unmerged};
}

/// Returns the first block that is ready and that no thread is running.
std::optional<int64_t> Launch::claim() {
  for (auto entry = blocks.lower_bound(nextToMerge); entry != blocks.end() && entry->first < cutoff; ++entry)
    if (!entry->second.isClaimed && entry->second.block->state == Block::State::Ready) {
      entry->second.isClaimed = true;
      return entry->first;
    }
  // A block holds its memory until it is merged, so do not run far ahead of a slow one.
  if (nextToStart >= cutoff || nextToStart - nextToMerge >= 4 * int64_t(options.threads))
    return std::nullopt;
  blocks[nextToStart].isClaimed = true;
  return nextToStart++;
}

void Launch::work(const std::function<bool()> &isTimeUp) {
  std::unique_lock lock(mutex);
  try {
    for (mergeInOrder(); nextToMerge < cutoff && !isPausing; mergeInOrder()) {
      std::optional<int64_t> index = claim();
      if (!index) {
        merged.wait(lock);
        continue;
      }
      Entry &entry = blocks[*index];
      lock.unlock();
      if (!entry.block)
        entry.block = makeBlock(*index);
      entry.block->run([&] { return *index >= cutoff || isTimeUp(); });
      lock.lock();
      entry.isClaimed = false;
      if (entry.block->state == Block::State::Trapped)
        cutoff = std::min<int64_t>(cutoff, *index + 1);
      isPausing |= (entry.block->state == Block::State::Ready && *index < cutoff) || isTimeUp();
    }
  } catch (...) {
    // The host ran out of memory. The launch cannot go on, and has no outcome.
    if (!lock)
      lock.lock();
    isPausing = isBroken = true;
    merged.notify_all();
    throw;
  }
  merged.notify_all();
}

//===- Merging ------------------------------------------------------------===//

void Launch::mergeInOrder() {
  while (nextToMerge < cutoff) {
    auto entry = blocks.find(nextToMerge);
    if (entry == blocks.end() || entry->second.isClaimed || entry->second.block->state == Block::State::Ready)
      return;
    merge(*entry->second.block);
    if (!program->hasBarriers)
      blocks.erase(entry);
    ++nextToMerge;
    merged.notify_all();
  }
}

void Launch::merge(Block &block) {
  OriginImporter importer(block.origins, origins);
  for (size_t i = 0; i < arrays.size(); ++i)
    arrays[i].merge(block, block.memories.getArgument(i), importer, barriers);
  log.append(block.log);
  for (size_t i = 0; i < counts.size(); ++i)
    counts[i] += std::exchange(block.counts[i], 0);
  for (const std::unique_ptr<Core> &core : block.cores)
    for (size_t slot = 0; slot < registers.size(); ++slot)
      if (std::exchange(core->vectors[slot].hasValue, false)) {
        registers[slot] = core->vectors[slot];
        registers[slot].hasValue = true;
      }

  steps += block.getSteps();
  finishedBlocks += block.state == Block::State::Finished && block.getSteps();
  hasTrapped = block.state == Block::State::Trapped;
  if (!hasTrapped && steps > options.stepLimit) {
    hasTrapped = true;
    log.add({"step-limit",
             "the run was stopped after " + describeStepLimit(options),
             Severity::Error,
             {0, block.index, "", {}}});
  }
  if (hasTrapped)
    cutoff = block.index + 1;
  else if (profiler && !program->hasBarriers)
    profiler->merge(block.index, *block.observer);
}

void Launch::endPhase() {
  for (SharedArray &array : arrays)
    array.commit();
  std::vector<Block *> all;
  for (auto &[index, entry] : blocks)
    all.push_back(entry.block.get());
  auto stalled =
      std::find_if(all.begin(), all.end(), [](Block *block) { return block->state == Block::State::Stalled; });
  if (!hasTrapped && stalled != all.end()) {
    if (barriers.complete(all)) {
      committedOrigins = origins;
      nextToMerge = firstBlock;
      for (Block *block : all)
        block->beginPhase(options.stepLimit - steps);
      return;
    }
    (*stalled)->reportDeadlock();
    log.append((*stalled)->log);
    hasTrapped = true;
  }
  if (!hasTrapped)
    finishedBlocks = endBlock - firstBlock;
  if (profiler && !hasTrapped) {
    // Only a kernel with barriers has kept its blocks until now.
    for (Block *block : all)
      profiler->merge(block->index, *block->observer);
    profile = profiler->finish();
  }
  isDone = true;
  blocks.clear();
}

Outcome Launch::getOutcome() const {
  if (!isDone)
    throw std::logic_error("the launch is not done");
  Outcome outcome{!hasTrapped, steps, log.reports, {}, {}, {}, log.printed, log.unprinted, profile};
  for (const SharedArray &array : arrays)
    outcome.arrays.push_back(array.getOutcome(array.isOnChip() ? *chipOrigins : origins));
  for (const Instruction &op : program->instructions) {
    outcome.counts.push_back(counts[op.region]);
    for (uint32_t result = 0; op.opcode == Opcode::Op && result < op.results.size(); ++result) {
      const Value &value = op.results[result];
      if ((value.kind != Kind::Vector && value.kind != Kind::Mask) || !registers[value.slot].hasValue)
        continue;
      const Vector &vector = registers[value.slot];
      std::string bytes(vector.data<char>(), vectorBytes), undefined = sim::getUndefinedBytes(vector);
      outcome.registers.push_back(
          {op.index, result, value.kind == Kind::Mask, getName(value.element), bytes, undefined});
    }
  }
  return outcome;
}

} // namespace

std::unique_ptr<Simulation> Simulation::create(const Kernel &kernel, std::vector<Array> arrays,
                                               std::vector<ArgumentValue> arguments, const LaunchOptions &options) {
  return std::make_unique<Launch>(kernel, std::move(arrays), std::move(arguments), options);
}

} // namespace vpto::sim
