#include "GenericForm.h"

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringExtras.h"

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

/// Calls `edit` on the operand segment sizes of each `mte_ub_gm`.
static void editSegmentSizes(std::string &text, function_ref<void(SmallVectorImpl<StringRef> &)> edit) {
  constexpr std::string_view name = "\"pto.mte_ub_gm\"(", key = "operandSegmentSizes = array<i32: ";
  for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
    StringRef rest = StringRef(text).slice(at, text.find('\n', at)).split(key).second;
    if (rest.empty())
      continue;
    StringRef list = rest.split('>').first;
    SmallVector<StringRef> sizes;
    list.split(sizes, ", ");
    edit(sizes);
    text.replace(list.data() - text.data(), list.size(), llvm::join(sizes, ", "));
  }
}

// ptoas 0.60 gave `mte_ub_gm` the optional operand `l2_cache_ctl`, and so a tenth segment.
constexpr size_t cacheControlSegment = 6, segmentCount = 10;

/// ptoas 0.60 gave the loads into L0 operand segments. We tell their overloads apart by the number of operands.
static void removeLoadSegments(std::string &text) {
  constexpr std::string_view name = "\"pto.mte_l1_l0", key = "<{operandSegmentSizes = array<i32: ";
  for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
    size_t start = StringRef(text).take_front(text.find('\n', at)).find(key, at);
    size_t end = start == std::string::npos ? start : text.find('>', start);
    // Blanks keep the columns of later diagnostics. A load that has other properties ignores this one.
    if (end != std::string::npos && text.compare(end, 3, ">}>") == 0)
      text.replace(start, end + 3 - start, end + 3 - start, ' ');
  }
}

void importGenericForm(std::string &text) {
  removeLoadSegments(text);
  editSegmentSizes(text, [](SmallVectorImpl<StringRef> &sizes) {
    if (sizes.size() == segmentCount - 1)
      sizes.insert(sizes.begin() + cacheControlSegment, "0");
  });
}

void exportGenericForm(std::string &text) {
  removeTruncIOverflowFlags(text);
  editSegmentSizes(text, [](SmallVectorImpl<StringRef> &sizes) {
    if (sizes.size() == segmentCount && sizes[cacheControlSegment] == "0")
      sizes.erase(sizes.begin() + cacheControlSegment);
  });
}

} // namespace mlir::pto
