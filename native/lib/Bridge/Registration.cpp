#include "vpto/Bridge.h"
#include "vpto/Dialect/Dialect.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/CAPI/IR.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

void vpto::registerDialects(MlirDialectRegistry registry) {
  unwrap(registry)
      ->insert<arith::ArithDialect, func::FuncDialect, memref::MemRefDialect, pto::PTODialect, scf::SCFDialect>();
}

void vpto::registerPasses() {
  registerCanonicalizer();
  registerCSE();
  pto::registerLoweringPasses();
}
