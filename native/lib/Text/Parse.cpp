#include "vpto/Text/Parse.h"

#include "vpto/Text/Verify.h"

#include "mlir/Parser/Parser.h"

namespace mlir::pto {

OwningOpRef<ModuleOp> parseModule(MLIRContext *context, StringRef text, StringRef name) {
  // The lexer needs a terminator after the text.
  std::string terminated = text.str();
  auto module = parseSourceString<ModuleOp>(terminated, ParserConfig(context, /*verifyAfterParse=*/false), name);
  if (!module || failed(verifyAll(*module)))
    return nullptr;
  return module;
}

} // namespace mlir::pto
