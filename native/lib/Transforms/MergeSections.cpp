// ptoas 0.49 takes at most one section of each unit. Every core runs the code outside the sections, so a kernel means
// the same as one section for each unit, with a copy of that code around the unit's own sections.

#include "PtoasUtils.h"
#include "vpto/Analysis/Sections.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::pto {
namespace {

SmallVector<Operation *> findSections(Operation *root) {
  SmallVector<Operation *> sections;
  root->walk([&](Operation *op) {
    if (op != root && isSection(op))
      sections.push_back(op);
  });
  return sections;
}

template <typename SectionOp>
void addMergedSection(func::FuncOp kernel, ArrayRef<Operation *> body, ArrayRef<Operation *> sections) {
  auto first = llvm::find_if(sections, llvm::IsaPred<SectionOp>);
  if (first == sections.end())
    return;
  IRRewriter rewriter(kernel.front().getTerminator());
  auto merged = SectionOp::create(rewriter, (*first)->getLoc());
  rewriter.setInsertionPointToStart(&merged.getBody().emplaceBlock());
  IRMapping mapping;
  for (Operation *op : body)
    rewriter.clone(*op, mapping);
  for (Operation *section : findSections(merged)) {
    if (isa<SectionOp>(section))
      rewriter.inlineBlockBefore(&section->getRegion(0).front(), section);
    section->erase();
  }
}

} // namespace

void mergeSections(func::FuncOp kernel) {
  SmallVector<Operation *> sections = findSections(kernel);
  if (llvm::count_if(sections, llvm::IsaPred<SectionCubeOp>) <= 1 &&
      llvm::count_if(sections, llvm::IsaPred<SectionVectorOp>) <= 1)
    return;
  auto body = llvm::to_vector(llvm::make_pointer_range(kernel.front().without_terminator()));
  addMergedSection<SectionCubeOp>(kernel, body, sections);
  addMergedSection<SectionVectorOp>(kernel, body, sections);
  // What remains computes the kernel's results.
  llvm::erase_if(body, isSection);
  for (Operation *section : sections)
    section->erase();
  for (Operation *op : llvm::reverse(body))
    if (op->use_empty())
      op->erase();
}

} // namespace mlir::pto
