// Conversions of plain data to Python objects that the bindings share.

#ifndef VPTO_PYTHON_CONVERT_H
#define VPTO_PYTHON_CONVERT_H

#include "vpto/Support/PlainData.h"

#include "mlir/Bindings/Python/Nanobind.h"

namespace vpto {

template <typename Work>
auto withoutGil(Work work) {
  nanobind::gil_scoped_release release;
  return work();
}

/// Escapes in IR text can produce invalid UTF-8, so decode with replacement.
inline nanobind::object toPython(const std::string &text) {
  return nanobind::steal(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

inline nanobind::bytes toBytes(const std::string &bytes) { return nanobind::bytes(bytes.data(), bytes.size()); }

inline nanobind::tuple toPython(const SourceRange &range) {
  return nanobind::make_tuple(toPython(range.file), range.line, range.column, range.endLine, range.endColumn);
}

/// The overloads for other items are found in the item's namespace.
template <typename Item>
nanobind::list toPython(const std::vector<Item> &items) {
  nanobind::list list;
  for (const Item &item : items)
    list.append(toPython(item));
  return list;
}

} // namespace vpto

#endif // VPTO_PYTHON_CONVERT_H
