// MLIR's parser and verifier are not hardened: some malformed text, such as `array<index: 1>`, causes an assertion
// failure, an invalid read or a stack overflow. We can neither fix these in a prebuilt MLIR nor list them all. So the
// text is first parsed in a forked child process, and is parsed in this process only if that dry run completes.

#include "vpto/Text/Text.h"

#include "GenericForm.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/Process.h"

#include <csignal>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mlir::pto {
namespace {

constexpr unsigned dryRunTimeoutSeconds = 60;
constexpr unsigned maxNesting = 256;

/// Limits the nesting depth, because later traversals are recursive and some are in Python.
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

OwningOpRef<ModuleOp> parseAndVerify(MLIRContext *context, const std::string &text, StringRef name) {
  auto module = parseSourceString<ModuleOp>(text, ParserConfig(context, /*verifyAfterParse=*/false), name);
  if (!module || failed(checkNesting(*module)) || failed(verifyAll(*module)))
    return nullptr;
  return module;
}

/// Returns true if `work` completes in a forked child. Also returns true if no child can be created.
bool completesInChildProcess(function_ref<void()> work) {
  // The exit status is unavailable if the host program ignores SIGCHLD, so the child reports through shared memory.
  void *shared = mmap(nullptr, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED)
    return true;
  bool *finished = new (shared) bool(false);
  pid_t child = fork();
  if (child == 0) {
    for (int signal : {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP})
      std::signal(signal, SIG_DFL);
    llvm::sys::Process::PreventCoreFiles();
    close(STDERR_FILENO);
    alarm(dryRunTimeoutSeconds);
    work();
    *finished = true;
    _exit(0);
  }
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  bool completed = child < 0 || *finished;
  munmap(shared, sizeof(bool));
  return completed;
}

} // namespace

OwningOpRef<ModuleOp> parseModule(MLIRContext *context, StringRef text, StringRef name, bool &crashed) {
  // The lexer needs a null-terminated buffer.
  std::string terminated = text.str();
  importGenericForm(terminated);
  auto dryRun = [&] {
    if (OwningOpRef<ModuleOp> module = parseAndVerify(context, terminated, name))
      module->print(llvm::nulls(), OpPrintingFlags().assumeVerified());
  };
  crashed = !completesInChildProcess(dryRun);
  if (!crashed)
    return parseAndVerify(context, terminated, name);
  emitError(FileLineColLoc::get(context, name, 1, 1),
            "the text is too malformed, or too deeply nested, for MLIR to locate the error");
  return nullptr;
}

} // namespace mlir::pto
