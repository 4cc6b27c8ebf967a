// MLIR's parser and verifier are not hardened: some malformed text, such as `array<index: 1>`, ends in an assertion, a
// stray read or a full stack. We cannot mend those in a prebuilt MLIR, nor list them all. So text is first read in a
// forked copy of the process, and is read here only if the copy came through.

#include "vpto/Text/Parse.h"

#include "vpto/Text/Verify.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/Process.h"

#include <csignal>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mlir::pto {
namespace {

constexpr unsigned secondsForRehearsal = 60;
constexpr unsigned maxNesting = 256;

/// Later walks recurse, some of them in Python.
LogicalResult checkNesting(ModuleOp module) {
  DenseMap<Operation *, unsigned> depths;
  WalkResult walk = module->walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
    unsigned depth = depths.lookup(op->getParentOp()) + 1;
    if (op->getNumRegions() == 0)
      return success();
    depths[op] = depth;
    return depth <= maxNesting ? success() : op->emitError() << "regions may nest at most " << maxNesting << " deep";
  });
  return failure(walk.wasInterrupted());
}

OwningOpRef<ModuleOp> read(MLIRContext *context, const std::string &text, StringRef name) {
  auto module = parseSourceString<ModuleOp>(text, ParserConfig(context, /*verifyAfterParse=*/false), name);
  if (!module || failed(checkNesting(*module)) || failed(verifyAll(*module)))
    return nullptr;
  return module;
}

/// Whether a copy of the process lives through `work`. Where the system refuses a copy, it is taken on trust.
bool survives(function_ref<void()> work) {
  // The exit status would be lost to a host program that ignores SIGCHLD, so the copy answers through shared memory.
  void *shared = mmap(nullptr, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED)
    return true;
  bool *finished = new (shared) bool(false);
  pid_t copy = fork();
  if (copy == 0) {
    for (int signal : {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP})
      std::signal(signal, SIG_DFL);
    llvm::sys::Process::PreventCoreFiles();
    close(STDERR_FILENO);
    alarm(secondsForRehearsal);
    work();
    *finished = true;
    _exit(0);
  }
  while (copy > 0 && waitpid(copy, nullptr, 0) < 0 && errno == EINTR) {
  }
  bool survived = copy < 0 || *finished;
  munmap(shared, sizeof(bool));
  return survived;
}

} // namespace

OwningOpRef<ModuleOp> parseModule(MLIRContext *context, StringRef text, StringRef name) {
  // The lexer needs a terminator after the text.
  std::string terminated = text.str();
  auto rehearse = [&] {
    if (OwningOpRef<ModuleOp> module = read(context, terminated, name))
      module->print(llvm::nulls(), OpPrintingFlags().assumeVerified());
  };
  if (survives(rehearse))
    return read(context, terminated, name);
  emitError(FileLineColLoc::get(context, name, 1, 1),
            "the text is too malformed, or too deeply nested, for MLIR to say where");
  return nullptr;
}

} // namespace mlir::pto
