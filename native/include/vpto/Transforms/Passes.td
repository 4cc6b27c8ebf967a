// The passes that lower authoring VPTO to a kernel that ptoas can compile to LLVM IR, in pipeline order.
//
// A pass signals failure only if it leaves IR that the next pass cannot handle. A pass that merely reports errors
// succeeds, so that the user also sees the errors from later passes.

#ifndef VPTO_TRANSFORMS_PASSES_TD
#define VPTO_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class KernelPass<string name, string passSummary> : Pass<name, "::mlir::func::FuncOp"> {
  let summary = passSummary;
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::pto::PTODialect"];
}

def Inline : Pass<"pto-inline", "::mlir::ModuleOp"> {
  let summary = "Inline all procedures, and convert strict_vecscope to vecscope";
  let description = [{
    Only kernels remain, and their only region ops are `scf.for`, `scf.if`, `pto.vecscope` and sections. Inlined ops get
    call-site locations.
  }];
}

def LowerBuffers : KernelPass<"pto-lower-buffers", "Lower tiles, views and memrefs to pointers and indices"> {
  let description = [{
    Expands each buffer into a pointer followed by its dynamic extents and strides, in the signature and in the operands
    and results of `scf` ops. `pto.alloc_tile` remains, with one `pto.tile_buf_addr` as its only user.
  }];
}

def Fold : KernelPass<"pto-fold", "Fold constants, and remove unreachable code and dead results of scf ops"> {
  let description = "Keeps unused ops, so that the later checks see everything that the user wrote.";
}

def CheckOperands : KernelPass<"pto-check-operands", "Report constant operands that their instruction cannot encode">;

def CheckVectorOps : KernelPass<"pto-check-vector-ops", "Warn about vector ops that a device may not run as written">;

def PlaceSlopeTables : KernelPass<"pto-place-slope-tables", "Assign addresses to the local tiles of ReLU slopes">;

def AllocateTiles : KernelPass<"pto-place-tiles", "Assign an address to each local tile"> {
  let options = [
    ListOption<"sizes", "sizes", "int64_t", "The size of each memory in bytes, indexed by address space">,
    ListOption<"alignments", "alignments", "int64_t", "The tile alignment in bytes, indexed by address space">];
}

def CheckAccesses : KernelPass<"pto-check-accesses", "Report out-of-bounds and misaligned accesses"> {
  let options = [ListOption<"sizes", "sizes", "int64_t", "The size of each memory in bytes, indexed by address space">];
}

def CheckPipes : KernelPass<"pto-check-pipes", "Warn about pipes that the kernel's kind of core lacks">;

def CheckCopySettings
    : KernelPass<"pto-check-copy-settings", "Warn about copies that inherit or lose loop and padding settings">;

def CheckTileOverlap : KernelPass<"pto-check-tile-overlap", "Warn about tiles that overlap while both are in use">;

def CheckCubeAccesses : KernelPass<"pto-check-cube-accesses", "Check the cube core's sizes and addresses">;

def CheckCubeTypes : KernelPass<"pto-check-cube-types", "Warn about matmuls and writebacks that write another type">;

def InferScopes : KernelPass<"pto-infer-scopes", "Wrap every vector op in a vector scope"> {
  let description = [{
    A scope has no results. A value that is used after its scope is rematerialized, or reported if that is impossible.
  }];
}

def Simplify : KernelPass<"pto-simplify", "Run CSE and canonicalization, and remove unused extent and stride arguments"> {
  let description = "Uses only the canonicalization patterns whose results ptoas can compile.";
}

def CheckFlags : KernelPass<"pto-check-flags", "Warn about unmatched set_flag and wait_flag ops">;

def CheckSignals : KernelPass<"pto-check-signals", "Warn about unpaired signals between the cores of a mixed kernel">;

def CheckHazards : KernelPass<"pto-check-hazards", "Warn about conflicting accesses that are not synchronised">;

def CheckUninitializedReads
    : KernelPass<"pto-check-contents", "Warn about reads of local tiles that were never written">;

def LegalizeForPtoas : Pass<"pto-prepare-emission", "::mlir::ModuleOp"> {
  let summary = "Rewrite ops that ptoas cannot compile, set the attributes that it expects, and verify the result";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect", "::mlir::pto::PTODialect"];
}

// Not part of lowering: a build runs it on the lowered kernel.
def ExportForPtoas : Pass<"pto-export", "::mlir::ModuleOp"> {
  let summary = "Adapt a lowered kernel to one release of ptoas";
  let options = [ListOption<"changes", "changes", "std::string", "The changes since ptoas 0.49 that the release has">];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::pto::PTODialect"];
}

#endif // VPTO_TRANSFORMS_PASSES_TD
