// Rewrites a copy of ptoas's output into the form that the checks understand. The result is not meant to be run.

#include "vpto/Analysis/Sections.h"
#include "vpto/Analysis/SourceLanguage.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Transforms/Passes.h"
#include "vpto/Transforms/PtoasOutput.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::pto {
namespace {

constexpr StringLiteral kindAttrName = "pto.kernel_kind";

KernelKindAttr getKernelKindAttr(func::FuncOp function) {
  auto own = function->getAttrOfType<KernelKindAttr>(kindAttrName);
  return own ? own : function->getParentOp()->getAttrOfType<KernelKindAttr>(kindAttrName);
}

/// Copies functions, and those that they call, from ptoas's child modules into one module.
class FunctionLinker {
public:
  explicit FunctionLinker(ModuleOp module) : symbols(module) {}

  func::FuncOp import(func::FuncOp function) {
    if (func::FuncOp existing = copies.lookup(function))
      return existing;
    func::FuncOp copy = copies[function] = function.clone();
    copy.setPrivate();
    symbols.insert(copy);
    copy.walk([&](func::CallOp call) {
      if (func::FuncOp callee = resolve(function, call.getCallee()))
        call.setCallee(import(callee).getName());
    });
    return copy;
  }

  SymbolTable symbols;

private:
  /// A declaration resolves to a public definition in a sibling module, preferably one for the same kind of core.
  static func::FuncOp resolve(func::FuncOp caller, StringRef name) {
    auto child = caller->getParentOfType<ModuleOp>(), container = child->getParentOfType<ModuleOp>();
    auto best = child.lookupSymbol<func::FuncOp>(name);
    if (!best || !best.isExternal() || !container)
      return best;
    for (ModuleOp sibling : container.getOps<ModuleOp>()) {
      auto found = sibling.lookupSymbol<func::FuncOp>(name);
      if (found && found.isPublic() && found.getFunctionType() == best.getFunctionType() &&
          (best.isExternal() || getKernelKindAttr(found) == getKernelKindAttr(caller)))
        best = found;
    }
    return best;
  }

  DenseMap<Operation *, func::FuncOp> copies;
};

SmallVector<Value> createUnknownValues(OpBuilder &builder, Location location, TypeRange types) {
  return llvm::map_to_vector(types, [&](Type type) {
    return UnrealizedConversionCastOp::create(builder, location, type, ValueRange()).getResult(0);
  });
}

/// Replaces a `while` with its condition, and then a `for` of unknown trip count over its body and its condition.
void convertWhile(scf::WhileOp loop) {
  IRRewriter rewriter(loop);
  Location location = loop.getLoc();
  auto append = [&](Block &block, ValueRange arguments) {
    IRMapping mapping;
    mapping.map(block.getArguments(), arguments);
    for (Operation &op : block.without_terminator())
      rewriter.clone(op, mapping);
  };
  append(*loop.getBeforeBody(), loop.getInits());
  Value zero = arith::ConstantIndexOp::create(rewriter, location, 0);
  Value one = arith::ConstantIndexOp::create(rewriter, location, 1);
  Value count = createUnknownValues(rewriter, location, zero.getType()).front();
  SmallVector<Value> results = createUnknownValues(rewriter, location, loop.getResultTypes());
  rewriter.setInsertionPointToStart(scf::ForOp::create(rewriter, location, zero, count, one).getBody());
  for (Block *block : {loop.getAfterBody(), loop.getBeforeBody()})
    append(*block, createUnknownValues(rewriter, location, block->getArgumentTypes()));
  rewriter.replaceOp(loop, results);
}

/// ptoas narrows the counters of vector loops to 16 bits, which the address analysis does not follow.
void widenCounter(scf::ForOp loop) {
  Value counter = loop.getInductionVar();
  Type narrow = counter.getType();
  if (!narrow.isInteger(16))
    return;
  IRRewriter rewriter(loop);
  for (OpOperand &bound : loop->getOpOperands().take_front(3))
    bound.set(rewriter.createOrFold<arith::IndexCastOp>(loop.getLoc(), rewriter.getIndexType(), bound.get()));
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(counter.getUses()));
  counter.setType(rewriter.getIndexType());
  for (OpOperand *use : uses) {
    Operation *user = use->getOwner();
    rewriter.setInsertionPoint(user);
    if (!isa<arith::IndexCastOp, arith::ExtSIOp>(user))
      use->set(arith::IndexCastOp::create(rewriter, user->getLoc(), narrow, counter));
    else if (Type wide = user->getResult(0).getType(); wide.isIndex())
      rewriter.replaceOp(user, counter);
    else
      rewriter.replaceOpWithNewOp<arith::IndexCastOp>(user, wide, counter);
  }
}

template <typename SectionOp>
void enterSection(OpBuilder &builder, Location location) {
  builder.setInsertionPointToStart(&SectionOp::create(builder, location).getBody().emplaceBlock());
}

} // namespace

OwningOpRef<ModuleOp> importPtoasOutput(ArrayRef<func::FuncOp> entries) {
  func::FuncOp first = entries.front();
  Location location = first.getLoc();
  first.getContext()->loadDialect<arith::ArithDialect, scf::SCFDialect, PTODialect>();
  OwningOpRef<ModuleOp> module = ModuleOp::create(location);
  FunctionLinker linker(*module);
  auto kernel =
      func::FuncOp::create(location, "kernel", FunctionType::get(first.getContext(), first.getArgumentTypes(), {}));
  linker.symbols.insert(kernel);
  kernel->setAttr(ptodslAttrName, UnitAttr::get(kernel.getContext()));
  if (KernelKindAttr kind = getKernelKindAttr(first); kind && entries.size() == 1)
    kernel->setAttr(kindAttrName, kind);

  Block *body = kernel.addEntryBlock();
  for (func::FuncOp entry : entries) {
    auto builder = OpBuilder::atBlockEnd(body);
    KernelKindAttr kind = getKernelKindAttr(entry);
    if (entries.size() > 1 && kind && kind.getValue() == KernelKind::Cube)
      enterSection<SectionCubeOp>(builder, location);
    else if (entries.size() > 1)
      enterSection<SectionVectorOp>(builder, location);
    // This call is not in the source, so it must add nothing to the call chains.
    func::CallOp::create(builder, builder.getUnknownLoc(), linker.import(entry), body->getArguments());
  }
  auto builder = OpBuilder::atBlockEnd(body);
  func::ReturnOp::create(builder, location);

  module->walk(convertWhile);
  module->walk(widenCounter);
  return module;
}

} // namespace mlir::pto
