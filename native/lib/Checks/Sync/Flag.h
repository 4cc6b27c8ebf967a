// A synchronisation flag between two pipes, and its formatting for diagnostics and fix-its.

#ifndef VPTO_LIB_CHECKS_SYNC_FLAG_H
#define VPTO_LIB_CHECKS_SYNC_FLAG_H

#include "vpto/Analysis/SourceLanguage.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Sync.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::pto {

struct Flag {
  Pipe from, to;
  Event event;

  template <typename FlagOp>
  static Flag of(FlagOp op) {
    return {op.getSrcPipe(), op.getDstPipe(), op.getEventId()};
  }

  bool operator==(const Flag &other) const { return !(*this < other) && !(other < *this); }
  bool operator<(const Flag &other) const {
    return std::tie(from, to, event) < std::tie(other.from, other.to, other.event);
  }

  std::string describe() const {
    return llvm::formatv("flag ID{0} from {1} to {2}", unsigned(event), getPipeName(from), getPipeName(to));
  }

  /// Writes the call in the language of the kernel that contains `op`.
  std::string formatCall(StringRef function, Operation *op) const {
    const char *format = isFromPtodsl(op) ? "pto.{0}(pto.Pipe.{1}, pto.Pipe.{2}, event_id={3})"
                                          : "pto.{0}(pto.PIPE.{1}, pto.PIPE.{2}, pto.EVENT.ID{3})";
    return llvm::formatv(format, function, getPipeName(from), getPipeName(to), unsigned(event));
  }
};

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_SYNC_FLAG_H
