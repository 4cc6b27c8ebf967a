// An analysis that executes a kernel's slice for a few inputs, chosen to take each path that matters to
// synchronisation.

#ifndef VPTO_LIB_CHECKS_SYNC_EXECUTIONS_H
#define VPTO_LIB_CHECKS_SYNC_EXECUTIONS_H

#include "Trace.h"

namespace mlir::pto {

struct TestInput {
  InputValues values;
  /// The inputs that differ from those of the first execution.
  SmallVector<unsigned, 2> changed = {};
  /// False if it makes a loop short. A software pipeline may leave its flags unbalanced for such sizes.
  bool isTypical = true;
};

/// The first input makes every loop long. Each of the others changes a few of its values.
SmallVector<TestInput> chooseTestInputs(const Slice &slice, size_t maxCount);

struct Execution {
  TestInput input;
  UnknownBranches unknownBranches;
  Core core;
  Trace trace;
};

class Executions {
public:
  explicit Executions(Operation *kernel, bool withAccesses = true);

  /// For a mixed kernel: the executions in groups with the same inputs, each with one for each `Core`.
  SmallVector<ArrayRef<Execution>> getBlocks() const;

  /// Records in `diagnostic` the arguments that make `execution` special. Returns false if other inputs do.
  bool attachInputs(InFlightDiagnostic &diagnostic, const Execution &execution) const;

  func::FuncOp kernel;
  Slice slice;
  std::vector<Execution> all;
};

/// Without the accesses, the same budget reaches the end of much longer kernels.
struct SyncExecutions : Executions {
  explicit SyncExecutions(Operation *kernel) : Executions(kernel, /*withAccesses=*/false) {}
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_SYNC_EXECUTIONS_H
