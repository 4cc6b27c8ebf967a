// The simulator's interface. It holds only plain data, so that the Python extension can use it; see docs/engine.md.

#ifndef VPTO_SIMULATOR_SIMULATION_H
#define VPTO_SIMULATOR_SIMULATION_H

#include "vpto/Support/PlainData.h"

#include <memory>

namespace vpto::sim {

/// What the caller needs to know about an instruction of a decoded kernel. Everything else refers to it by its index.
struct InstructionInfo {
  /// The op that it comes from. An op with regions gives several instructions.
  std::string name;
  SourceRanges ranges;
  /// False for the jumps and moves that implement structured control flow.
  bool isOp;
};

/// What a kernel may do with the memory that an argument points to.
struct ArgumentEffects {
  bool mayRead = false, mayWrite = false;
};

struct Program;

/// A decoded kernel. It is immutable, and independent of the module that it came from.
struct Kernel {
  std::shared_ptr<const Program> program;
  std::vector<InstructionInfo> instructions;
  std::vector<ArgumentEffects> arguments;
};

/// The flags that describe a byte of an array.
enum ByteFlag : uint8_t {
  /// Nothing has written it before the launch. Only for an array on the chip.
  Uninitialised = 1,
  /// An undefined value may be left there, as outside a tile's valid shape.
  NotAnOutput = 2,
  /// It lies between the elements of a strided array, so accessing it is out of bounds.
  NotAnElement = 4,
};

/// The caller's memory. It must outlive the simulation, which changes only the bytes that the kernel writes.
struct Array {
  std::string name;
  uint8_t *data;
  int64_t size;
  /// The `ByteFlag`s of each byte, or null if none has any.
  const uint8_t *flags = nullptr;
};

struct ArgumentValue {
  /// A scalar's bits, or for a pointer its offset in the array.
  int64_t bits = 0;
  /// The index of the array that a pointer points to.
  std::optional<size_t> array;
  /// One byte for each bit of a mask.
  std::string mask;
};

struct Profile;
struct TimingOptions;

struct LaunchOptions {
  int64_t blocks = 1;
  std::optional<int64_t> onlyBlock;
  int64_t stepLimit = 100'000'000;
  bool checkFinite = false;
  unsigned threads = 1;
  /// Gives the simulation a debugger. It then uses only the calling thread.
  bool debug = false;
  /// Profiles the launch, unless it has a debugger.
  std::shared_ptr<const TimingOptions> timing = nullptr;
};

/// A point in a run.
struct Position {
  uint32_t instruction = 0;
  int64_t block = 0;
  /// Such as "vector core 1". Empty unless the block has several cores.
  std::string core;
  /// For each enclosing loop, outermost first: an instruction of the loop, and the iteration, counted from 0. It is
  /// empty if the iterations were not recorded.
  std::vector<std::pair<uint32_t, int64_t>> iterations;
};

enum class Severity { Warning, Error };

struct Report {
  struct Note {
    std::string message;
    uint32_t instruction;
  };

  std::string code, message;
  Severity severity;
  Position position;
  std::vector<Note> notes = {};
};

/// An undefined value in an output: the report of its origin, and the first byte that it reached.
struct UndefinedOutput {
  Report report;
  int64_t offset;
};

struct ArrayOutcome {
  /// The byte ranges that the kernel wrote: sorted, disjoint, and without their ends.
  std::vector<std::pair<int64_t, int64_t>> written;
  /// The end of the last byte that it read or wrote.
  int64_t accessedEnd = 0;
  bool read = false, misaligned = false;
  std::vector<UndefinedOutput> undefined;
};

/// The last value of an op's result, which is a vector or a mask. A mask has one byte for each bit.
struct RegisterValue {
  uint32_t instruction, result;
  bool isMask;
  std::string element, bytes;
  /// For each byte: 0 if it is defined, 1 if using it is a warning, and 2 if that is an error. Empty if all are 0.
  std::string undefined;
};

struct PrintedLine {
  Position position;
  std::string text;
};

struct Outcome {
  /// False if an error stopped the run.
  bool finished = true;
  int64_t steps = 0;
  /// The first report for each code and source range, in order of blocks.
  std::vector<Report> reports;
  std::vector<ArrayOutcome> arrays;
  std::vector<RegisterValue> registers;
  /// For each instruction, how often the region that holds it was entered.
  std::vector<int64_t> counts;
  std::vector<PrintedLine> printed;
  /// The number of lines that did not fit in `printed`.
  int64_t unprinted = 0;
  /// Set if the launch was profiled, and finished.
  std::shared_ptr<const Profile> profile = nullptr;
};

class Debugger;

struct Progress {
  bool done;
  int64_t finishedBlocks, steps;
};

/// One launch of a kernel. It runs only inside `resume`, so to cancel it, destroy it.
class Simulation {
public:
  /// Throws `std::invalid_argument` if the arguments do not match the kernel's.
  static std::unique_ptr<Simulation> create(const Kernel &kernel, std::vector<Array> arrays,
                                            std::vector<ArgumentValue> arguments, const LaunchOptions &options);
  virtual ~Simulation() = default;

  /// Runs until the launch is done, or for about `seconds`, or until the debugger stops it. Where it is suspended makes
  /// no difference to the outcome.
  virtual Progress resume(double seconds) = 0;
  /// These require that the launch is done. The second is like `RegisterValue::undefined`.
  virtual Outcome getOutcome() const = 0;
  virtual std::string getUndefinedBytes(size_t array) const = 0;

  /// Returns null unless the options asked for one.
  virtual Debugger *getDebugger() = 0;
};

/// Returns the full names of the ops that can be simulated.
std::vector<std::string> getSimulatedOps();

} // namespace vpto::sim

#endif // VPTO_SIMULATOR_SIMULATION_H
