// The passes from authoring VPTO to a kernel that ptoas takes to LLVM, in the order in which they run.
//
// A pass fails only if it leaves IR that the next cannot take. One that merely finds errors succeeds, so that the
// author sees the errors of the later passes too.

#ifndef VPTO_TRANSFORMS_PASSES_TD
#define VPTO_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class KernelPass<string name, string meaning> : Pass<name, "::mlir::func::FuncOp"> {
  let summary = meaning;
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::pto::PTODialect"];
}

def Inline : Pass<"pto-inline", "::mlir::ModuleOp"> {
  let summary = "Inline procedures, and open strict vector scopes";
  let description = [{
    Leaves only kernels, whose regions are `scf.for`, `scf.if`, `pto.vecscope` and sections. An inlined op's location
    names the call too.
  }];
}

def LowerBuffers : KernelPass<"pto-lower-buffers", "Turn tiles, views and memrefs into pointers and indices"> {
  let description = [{
    Each becomes a pointer, followed by the extents and strides that its type leaves open, in the signature and
    wherever a loop or branch carries it. A local tile stays, with one `pto.tile_buf_addr` as its only user.
  }];
}

def Fold : KernelPass<"pto-fold", "Fold constants, and drop the code that never runs and the values carried in vain"> {
  let description = "Unused ops stay, so that the checks that follow see all that the author wrote.";
}

def PlaceTiles : KernelPass<"pto-place-tiles", "Give each local tile an address"> {
  let options = [
    ListOption<"sizes", "sizes", "int64_t", "The bytes of each memory, by the number of its address space">,
    ListOption<"alignments", "alignments", "int64_t", "The alignment of tiles in each, likewise">];
}

def CheckAccesses : KernelPass<"pto-check-accesses", "Find accesses outside tiles, and misaligned copies">;

def InferScopes : KernelPass<"pto-infer-scopes", "Put every vector op in a vector scope"> {
  let description = [{
    A scope gives no results. What a later op needs from it is computed again, or is an error if it cannot be.
  }];
}

def Simplify : KernelPass<"pto-simplify", "Canonicalize, share and drop ops, and drop unused extents and strides"> {
  let description = "Only with patterns whose results ptoas can emit.";
}

def CheckFlags : KernelPass<"pto-check-flags", "Warn of flags whose sets and waits do not pair up">;

def CheckHazards : KernelPass<"pto-check-hazards", "Warn of accesses to one place that nothing orders">;

def CheckContents : KernelPass<"pto-check-contents", "Warn of reads of local tiles that nothing has written">;

def PrepareEmission : Pass<"pto-prepare-emission", "::mlir::ModuleOp"> {
  let summary = "Mark kernels as ptoas expects, avoid the forms that its emitter lacks, and check that the rest is legal";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect", "::mlir::pto::PTODialect"];
}

#endif // VPTO_TRANSFORMS_PASSES_TD
