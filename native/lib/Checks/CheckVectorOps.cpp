// Warns about vector ops that ptoas accepts, but that a device may not run as they are written.

#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Arithmetic.h"
#include "vpto/Dialect/Ops/LoadStore.h"
#include "vpto/Dialect/Ops/Permute.h"
#include "vpto/Dialect/Ops/Reduction.h"
#include "vpto/Dialect/Ops/Unaligned.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include "llvm/ADT/StringExtras.h"

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKVECTOROPS
#include "vpto/Transforms/Passes.h.inc"

namespace {

template <typename Op>
using DocumentedElements = decltype(Op::documentedElements);

/// Returns the list that `DocumentedFor` gives the op in ODS, or an empty string.
template <typename... Ops>
StringRef findDocumentedElements(Operation *op) {
  StringRef elements;
  auto match = [&](auto *candidate) {
    using Op = std::remove_pointer_t<decltype(candidate)>;
    if constexpr (llvm::is_detected<DocumentedElements, Op>::value)
      if (isa<Op>(op))
        elements = Op::documentedElements;
  };
  (match(static_cast<Ops *>(nullptr)), ...);
  return elements;
}

void checkElementType(Operation *op) {
  StringRef documented = findDocumentedElements<
#define GET_OP_LIST
#include "vpto/Dialect/Ops/Arithmetic.cpp.inc"
      ,
#define GET_OP_LIST
#include "vpto/Dialect/Ops/Permute.cpp.inc"
      ,
#define GET_OP_LIST
#include "vpto/Dialect/Ops/Reduction.cpp.inc"
      >(op);
  if (documented.empty())
    return;
  Type element = getElementType(op->getResult(0).getType());
  std::string name;
  llvm::raw_string_ostream(name) << element;
  if (!llvm::is_contained(llvm::split(documented, ", "), StringRef(name).drop_front(element.isSignedInteger())))
    reportWarning(op, "undocumented-type")
        << "the A5 may have no " << quoteOpName(op) << " for " << element << "; the manual lists " << documented;
}

void checkByteGather(Vgather2Op gather) {
  if (Type element = gather.getResult().getType().getElementType(); getBitWidth(element) == 8)
    reportWarning(gather, "undocumented-type")
        << "a `vgather2` of " << element << " reads its offsets as 128 lanes of 16 bits, and zero-extends each element "
        << "to 16 bits; give it a pointer to 8-bit integers, 16-bit offsets and a b16 mask";
}

void checkDistribution(VstsOp store) {
  if (store.getDist().value_or("").starts_with("MRG"))
    reportWarning(store, "unsupported-distribution") << "the A5 does not support `vsts` with " << *store.getDist();
}

/// ptoas makes a `vsqz` pass on its byte count only if a `vstur` uses its result directly.
void checkCompressedStore(VsturOp store) {
  Operation *source = store.getValue().getDefiningOp();
  if (!source || !(isa<VsqzOp>(source) || isHole(source)))
    reportWarning(store, "missing-vsqz")
        << "`vstur` stores an unspecified number of bytes, since its vector is not directly the result of a `vsqz`";
}

struct CheckVectorOpsPass : impl::CheckVectorOpsBase<CheckVectorOpsPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (op->hasTrait<NeedsVectorScope>())
        TypeSwitch<Operation *>(op)
            .Case<Vgather2Op>(checkByteGather)
            .Case<VstsOp>(checkDistribution)
            .Case<VsturOp>(checkCompressedStore)
            .Default(checkElementType);
    });
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlir::pto
