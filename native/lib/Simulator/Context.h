// What an op sees while it runs: its values, its core, and memory. Every access to memory is checked here.

#ifndef VPTO_LIB_SIMULATOR_CONTEXT_H
#define VPTO_LIB_SIMULATOR_CONTEXT_H

#include "Config.h"
#include "Instruction.h"
#include "Trap.h"
#include "Values.h"
#include "vpto/Simulator/Simulation.h"

namespace vpto::sim {

struct Axis {
  int64_t count, stride;
};

/// The bytes of a strided access: a burst of `length` bytes for each index of the axes, of which the first is
/// outermost.
struct Footprint {
  std::vector<Axis> axes;
  int64_t length;
};

/// When a read outside its buffer is an error.
enum class Bounds {
  /// Only if those bytes reach an output. They read as zeros.
  Lenient,
  /// At once.
  Strict,
};

/// Combines `count` elements in place: `old[i] = old[i] op operand[i]`. Neither pointer need be aligned.
using AtomicFunction = void (*)(uint8_t *old, const uint8_t *operand, int64_t count);

class Core;

class Context {
public:
  const Instruction &op() const { return *current; }

  //===- Operands, by position or by ODS name -----------------------------===//

  Scalar scalar(unsigned operand) const { return scalars[current->operands[operand].slot]; }
  /// An integer's value, or a float's bits.
  int64_t integer(unsigned operand) const { return scalar(operand).bits; }
  Pointer pointer(unsigned operand) const { return {scalar(operand).buffer, scalar(operand).bits}; }
  const Vector &vector(unsigned operand) const { return vector(current->operands[operand]); }
  const Vector &vector(const Value &value) const { return vectors[value.slot]; }
  /// The value of a float or an integer.
  double number(unsigned operand) const;

  // These search for the name, so an op that runs often should look up the position in advance.
  int64_t integer(std::string_view name) const { return integer(current->getOperand(name)); }
  int64_t integer(std::string_view name, int64_t absent) const {
    return current->hasOperand(name) ? integer(name) : absent;
  }
  Pointer pointer(std::string_view name) const { return pointer(current->getOperand(name)); }

  //===- Results. None shares its storage with an operand -----------------===//

  void setScalar(unsigned result, Scalar value) { scalars[current->results[result].slot] = value; }
  /// Wraps `value` to the result's width.
  void setInteger(unsigned result, int64_t value) {
    setScalar(result, {signExtend(value, getBitWidth(current->results[result].element))});
  }
  void setPointer(unsigned result, Pointer value) { setScalar(result, {value.offset, value.buffer}); }
  /// Resets the result's origins to defined, and returns it. The op must then write all of its bytes.
  Vector &beginVector(unsigned result) {
    Vector &value = vectors[current->results[result].slot];
    value.setDefined();
    value.hasValue = true;
    return value;
  }
  Scalar getResultScalar(unsigned result) const { return scalars[current->results[result].slot]; }

  //===- The core ---------------------------------------------------------===//

  const CoreId &getCoreId() const;
  ConfigRegisters &config() { return *registers; }
  SpecialRegisters &special();
  /// Returns a pointer that may access the whole of the memory, or of the argument, that holds `address`.
  Pointer getPointerTo(Space space, int64_t address);
  /// Returns a pointer to the UB of one of the block's two vector cores.
  Pointer getPointerToUB(int subblock, int64_t address);
  /// Returns the start of the 4 KiB of MX scales that belong to the memory of `operand`, a pointer to LEFT or RIGHT.
  Pointer getScalesOf(Pointer operand);
  /// Makes the work that is issued to `then` from now on wait for the work issued to `first` so far. Call it from an
  /// `atIssue` action.
  void orderPipes(Pipe first, Pipe then);
  /// Counts work against the step limit. Ops and strided accesses are counted anyway.
  void countSteps(int64_t steps);

  //===- Memory -----------------------------------------------------------===//

  /// Reports a misaligned access, without stopping the run. `alignment` is a power of two.
  void requireAligned(Pointer pointer, int64_t alignment = blockBytes) {
    if (pointer.offset & (alignment - 1))
      reportMisaligned(pointer, alignment);
  }

  /// Reads `length` bytes into `out`, starting at its byte `at`. If `used` is given, only that many leading bytes can
  /// race, since the rest are known to be discarded.
  void read(Pointer pointer, int64_t length, Bytes &out, int64_t at = 0, Bounds bounds = Bounds::Lenient,
            std::optional<int64_t> used = std::nullopt);
  /// Writes `length` bytes of `value`, starting at its byte `from`. Traps if they are out of bounds.
  void write(Pointer pointer, int64_t length, const Bytes &value, int64_t from = 0);

  /// Returns the number of bytes. Traps if a count is negative, or if they are far more than any memory holds.
  int64_t measure(const Footprint &footprint) const;
  /// Like `read` and `write`. In `out` and `value`, the bursts follow each other without gaps.
  void gather(Pointer pointer, const Footprint &footprint, Bytes &out, int64_t at = 0, Bounds bounds = Bounds::Lenient);
  void scatter(Pointer pointer, const Footprint &footprint, const Bytes &value, int64_t from = 0);
  /// Like `scatter` to GM, but combines elements of `elementSize` bytes with the old contents. `footprint.length` is a
  /// multiple of that size. Atomic updates do not race with each other.
  void scatterAtomically(Pointer pointer, const Footprint &footprint, const Bytes &value, int64_t from, int elementSize,
                         AtomicFunction combine);
  /// Merges `origin` into on-chip bytes that the op may or may not overwrite. Bytes out of bounds are ignored.
  void clobber(Pointer pointer, int64_t length, Origin origin);

  //===- Diagnostics ------------------------------------------------------===//

  [[gnu::cold]] void report(const char *code, Severity severity, std::initializer_list<MessagePart> message);
  /// Returns the origin of a report that is made only if a value with that origin reaches an output.
  [[gnu::cold]] Origin defer(const char *code, Severity severity, std::initializer_list<MessagePart> message);
  /// Defers the warning "`op` `reason`", about a value that the instruction does not specify.
  [[gnu::cold]] Origin unspecified(std::initializer_list<MessagePart> reason, const char *code = "open-result");
  /// Makes a deferred report now, with `consequence` after its message.
  [[gnu::cold]] void reportUse(Origin origin, std::string_view consequence);

  /// The interpreter checks the results of ops. An op that writes floats straight to memory calls `checkFinite`.
  bool checksFinite() const;
  /// Reports the run's first NaN or infinity, if `values` has one that is not undefined.
  void checkFinite(const Bytes &values, Element element);

  /// Adds a line to the run's output, which is bounded. If `canPrint` is false, the line is only counted.
  void print(std::string line);
  bool canPrint() const;

  Position getPosition() const;
  Core &getCore() const { return core; }

protected:
  explicit Context(Core &core) : core(core) {}

  [[gnu::cold]] void reportMisaligned(Pointer pointer, int64_t alignment);

  const Instruction *current = nullptr;
  Scalar *scalars = nullptr;
  Vector *vectors = nullptr;
  ConfigRegisters *registers = nullptr;
  Core &core;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_CONTEXT_H
