#include "vpto/Text/Text.h"

#include "vpto/Support/Diagnostics.h"

#include "mlir/IR/AsmState.h"

namespace mlir::pto {

/// ptoas is built on MLIR 19, whose `arith.trunci` has no overflow flags. The generic form prints them even if unset.
static void removeTruncIOverflowFlags(std::string &text) {
  constexpr std::string_view name = "\"arith.trunci\"(", flags = " <{overflowFlags = #arith.overflow<none>}>";
  for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
    size_t after = text.find(')', at) + 1;
    if (text.compare(after, flags.size(), flags) == 0)
      text.erase(after, flags.size());
  }
}

vpto::Printed render(Operation *root, bool generic, bool verified) {
  vpto::Printed printed;
  AsmState::LocationMap starts;
  // `useLocalScope` skips the extra printing pass that collects aliases. The dialect defines none.
  AsmState state(root, OpPrintingFlags().printGenericOpForm(generic).assumeVerified(verified).useLocalScope(), &starts);
  llvm::raw_string_ostream stream(printed.text);
  stream.SetBuffered();
  root->print(stream, state);
  (stream << '\n').flush();
  removeTruncIOverflowFlags(printed.text);

  printed.lines.resize(llvm::count(printed.text, '\n'));
  for (auto [op, start] : starts)
    printed.lines[start.first - 1] = getSourceRanges(op->getLoc());
  return printed;
}

} // namespace mlir::pto
