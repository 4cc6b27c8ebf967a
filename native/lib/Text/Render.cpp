#include "vpto/Text/Text.h"

#include "GenericForm.h"
#include "vpto/Support/Diagnostics.h"

#include "mlir/IR/AsmState.h"

namespace mlir::pto {

vpto::Printed render(Operation *root, bool generic, bool verified) {
  vpto::Printed printed;
  AsmState::LocationMap starts;
  // `useLocalScope` skips the extra printing pass that collects aliases. The dialect defines none.
  AsmState state(root, OpPrintingFlags().printGenericOpForm(generic).assumeVerified(verified).useLocalScope(), &starts);
  llvm::raw_string_ostream stream(printed.text);
  stream.SetBuffered();
  root->print(stream, state);
  (stream << '\n').flush();
  exportGenericForm(printed.text);

  printed.lines.resize(llvm::count(printed.text, '\n'));
  for (auto [op, start] : starts)
    printed.lines[start.first - 1] = getSourceRanges(op->getLoc());
  return printed;
}

} // namespace mlir::pto
