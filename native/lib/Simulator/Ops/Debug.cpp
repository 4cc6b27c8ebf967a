// `print` and `assert`. Debug.td describes their format.

#include "Formats.h"
#include "Memory.h"
#include "Table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace vpto::sim {
namespace {

constexpr size_t maxLineBytes = 4096;
/// A tile with more elements than this shows only the edges of each long axis.
constexpr int64_t maxElements = 1024, edgeElements = 4;

//===- Numbers ------------------------------------------------------------===//

struct Specification {
  bool withPrefix = false, zeroPadded = false;
  char alignment = 0, sign = 0, type = 0;
  size_t width = 0;
  int precision = -1;
};

Specification parseSpecification(std::string_view text) {
  std::string_view rest = text;
  auto take = [&](std::string_view choices) -> char {
    if (rest.empty() || choices.find(rest[0]) == choices.npos)
      return 0;
    return std::exchange(rest, rest.substr(1))[0];
  };
  auto takeNumber = [&] {
    int number = 0;
    for (int digits = 0; digits < 2; ++digits)
      if (char digit = take("0123456789"))
        number = 10 * number + digit - '0';
    return number;
  };
  Specification specification;
  specification.alignment = take("<>");
  specification.sign = take("+ ");
  specification.withPrefix = take("#");
  specification.zeroPadded = take("0");
  specification.width = takeNumber();
  specification.precision = take(".") ? takeNumber() : -1;
  specification.type = take("bdoxXeEfg");
  if (!rest.empty())
    notSimulated({"this format specification"});
  return specification;
}

std::string printFloat(double value, char type, int precision) {
  // Enough for the largest double with 99 decimals.
  char text[512], format[] = {'%', '.', '*', type, 0};
  std::snprintf(text, sizeof text, format, precision, value);
  return text;
}

/// Returns the fewest digits that give the same value of `element`, in the notation of Python's `repr`.
std::string printShortest(double value, Element element) {
  if (!std::isfinite(value))
    return printFloat(value, 'f', 0);
  int decimals = 0;
  std::string text;
  for (;; ++decimals) {
    text = printFloat(value, 'e', decimals);
    double parsed = std::strtod(text.c_str(), nullptr);
    bool isRounded = element == Element::F32 || element == Element::F16 || element == Element::BF16;
    if (decimals == 16 || (isRounded ? decode(encodeFloat(parsed, element), element) : parsed) == value)
      break;
  }
  int exponent = std::atoi(text.c_str() + text.find('e') + 1);
  if (exponent < -4 || exponent >= 16)
    return text;
  // A whole number keeps all of its digits, so that the largest f16 is 65504.0 and not 65500.0.
  return printFloat(value, 'f', std::max(1, decimals - exponent));
}

/// Python's format for a precision without a type. It is like `g`, but keeps a decimal even if that needs an exponent.
std::string printSignificant(double value, int precision) {
  std::string text = printFloat(value, 'g', precision = std::max(precision, 1));
  if (text.find_first_not_of("0123456789") != text.npos)
    return text;
  if (int(text.size()) < precision)
    return text + ".0";
  std::string digits = text.substr(0, std::max<size_t>(text.find_last_not_of('0') + 1, 1));
  return printFloat(value, 'e', digits.size() - 1);
}

std::string printInteger(uint64_t value, char type) {
  unsigned base = type == 'b' ? 2 : type == 'o' ? 8 : type == 'x' || type == 'X' ? 16 : 10;
  // GCC's bounds sanitizer misreads an index into a conditional of two arrays.
  const char *alphabet = type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
  std::string digits;
  do
    digits.insert(0, 1, alphabet[value % base]);
  while (value /= base);
  return digits;
}

std::string pad(const std::string &prefix, const std::string &digits, const Specification &specification) {
  size_t missing = specification.width - std::min(specification.width, prefix.size() + digits.size());
  std::string fill(missing, specification.zeroPadded ? '0' : ' ');
  if (specification.alignment == '<')
    return prefix + digits + fill;
  return specification.zeroPadded && !specification.alignment ? prefix + fill + digits : fill + prefix + digits;
}

std::string formatNumber(uint64_t bits, Element element, const Specification &specification) {
  char type = specification.type;
  if (element == Element::I1 && !type && !specification.width)
    return bits ? "True" : "False";
  if (isPair(element))
    return pad("0x", printInteger(zeroExtend(bits, 8), 'x'), specification);
  bits = zeroExtend(bits, getBitWidth(element));
  bool isSigned = isInteger(element) && !isUnsigned(element) && element != Element::I1;
  int64_t integer = signExtend(bits, getBitWidth(element));
  double number = isFloat(element) ? decode(bits, element) : isSigned ? double(integer) : double(bits);

  std::string prefix =
      std::signbit(number) && !std::isnan(number) ? "-" : std::string(!!specification.sign, specification.sign);
  if (type && contains("eEfg", {&type, 1}))
    return pad(prefix, printFloat(std::abs(number), type, specification.precision < 0 ? 6 : specification.precision),
               specification);
  if (isFloat(element) && specification.precision >= 0)
    return pad(prefix, printSignificant(std::abs(number), specification.precision), specification);
  if (isFloat(element))
    return pad(prefix, printShortest(std::abs(number), element), specification);
  if (specification.withPrefix && type && type != 'd')
    prefix += {'0', type};
  return pad(prefix, printInteger(number < 0 ? -uint64_t(integer) : bits, type), specification);
}

bool isUndefined(const Bytes &bytes, int64_t at, int size) { return bytes.getOrigin(at, size) >= firstErrorOrigin; }

std::string formatElement(const Bytes &bytes, int64_t at, Element element, Specification specification) {
  if (isUndefined(bytes, at, getSize(element))) {
    specification.zeroPadded = false;
    return pad("", "?", specification);
  }
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data() + at, getSize(element));
  return formatNumber(bits, element, specification);
}

//===- Registers and tiles ------------------------------------------------===//

/// Returns `[item(0), item(1), ...]`. If `abridged`, the middle is left out.
std::string formatList(int64_t count, bool abridged, const char *separator,
                       const std::function<std::string(int64_t)> &item) {
  std::string text = "[";
  for (int64_t index = 0; index < count; ++index) {
    text += index ? separator : "";
    if (abridged && index == edgeElements && count > 2 * edgeElements) {
      text += "...";
      index = count - edgeElements - 1;
    } else {
      text += item(index);
    }
  }
  return text + "]";
}

std::string formatMask(const Vector &mask, const Type &type) {
  std::string text;
  for (int lane = 0; lane < type.lanes(); ++lane) {
    text += lane && lane % 8 == 0 ? " " : "";
    text += isUndefined(mask, lane * type.size(), 1) ? '?' : mask.data()[lane * type.size()] ? '1' : '0';
  }
  return text;
}

/// Reads without any check or record, so that printing changes no diagnostic. Bytes out of bounds are undefined.
void peek(Pointer pointer, Bytes &out) {
  const Memory &memory = *pointer.buffer->memory;
  out.clear();
  if (pointer.offset < pointer.buffer->start || pointer.offset > pointer.buffer->stop - out.size()) {
    out.addOrigin(0, out.size(), unwrittenOrigin);
  } else if (memory.storage) {
    std::copy_n(memory.storage->data.begin() + pointer.offset, out.size(), out.data());
    std::copy_n(memory.storage->origins.begin() + pointer.offset, out.size(), out.trackOrigins());
  } else {
    memory.overlay->read(pointer.offset, out.size(), out, 0);
  }
}

/// The operands after a tile's pointer.
struct Window {
  int64_t row, column, rows, columns, rank, boxRows, boxColumns;
  int64_t boxRowStride, boxColumnStride, rowStride, columnStride;
};
/// Far outside any tile, and small enough that no offset overflows.
constexpr int64_t maxIndex = 1 << 24;
constexpr unsigned windowOperands = sizeof(Window) / sizeof(int64_t);

std::string formatTile(Context &context, unsigned operand, const Specification &specification) {
  std::array<int64_t, windowOperands> numbers;
  for (unsigned index = 0; index < windowOperands; ++index)
    numbers[index] = std::clamp<int64_t>(context.integer(operand + 1 + index), -maxIndex, maxIndex);
  auto window = bitCast<Window>(numbers);
  if (window.boxRows < 1 || window.boxColumns < 1)
    notSimulated({"a tile layout with empty boxes"});

  Element element = context.op().operands[operand].element;
  Staging bytes(getSize(element));
  auto formatAt = [&](int64_t row, int64_t column) {
    row += window.row, column += window.column;
    int64_t offset = row / window.boxRows * window.boxRowStride + column / window.boxColumns * window.boxColumnStride +
                     row % window.boxRows * window.rowStride + column % window.boxColumns * window.columnStride;
    peek(context.pointer(operand) + offset * bytes.size(), bytes);
    return formatElement(bytes, 0, element, specification);
  };
  int64_t rows = std::max<int64_t>(window.rows, 0), columns = std::max<int64_t>(window.columns, 0);
  bool abridged = rows * std::max<int64_t>(columns, 1) > maxElements;
  if (window.rank == 0)
    return formatAt(0, 0);
  if (window.rank == 1)
    return formatList(rows * columns, abridged, ", ", [&](int64_t at) { return formatAt(at / columns, at % columns); });
  return formatList(rows, abridged, ",\n ", [&](int64_t row) {
    return formatList(columns, abridged, ", ", [&](int64_t column) { return formatAt(row, column); });
  });
}

//===- Messages -----------------------------------------------------------===//

class Message {
public:
  explicit Message(const Instruction &op) {
    const OperandGroup &values = op.getGroup("values");
    unsigned next = values.first, end = values.first + values.count;
    std::string_view format = op.getText("format");
    for (size_t at = 0; at < format.size(); ++at) {
      bool isDoubled = contains("{}", format.substr(at, 1)) && format.substr(at + 1, 1) == format.substr(at, 1);
      if (format[at] != '{' || isDoubled) {
        tail += format[at];
        at += isDoubled;
        continue;
      }
      size_t close = format.find('}', at);
      unsigned count = next < end && op.operands[next].kind == Kind::Pointer ? 1 + windowOperands : 1;
      if (close == format.npos || next + count > end || !canFormat(op, next, count))
        notSimulated({"a format that does not match its operands"});
      fields.push_back({std::exchange(tail, {}), parseSpecification(format.substr(at + 1, close - at - 1)), next});
      next += count;
      at = close;
    }
  }

  std::string format(Context &context) const {
    std::string text;
    for (const Field &field : fields)
      text += field.before + formatValue(context, field);
    return text + tail;
  }

private:
  struct Field {
    std::string before;
    Specification specification;
    unsigned operand;
  };

  static bool canFormat(const Instruction &op, unsigned first, unsigned count) {
    auto values = op.operands.begin() + first;
    return values->kind != Kind::Align && values->element != Element::Unknown &&
           std::all_of(values + 1, values + count, [](const Value &value) { return value.kind == Kind::Scalar; });
  }

  static std::string formatValue(Context &context, const Field &field) {
    const Value &value = context.op().operands[field.operand];
    if (value.kind == Kind::Pointer)
      return formatTile(context, field.operand, field.specification);
    if (value.kind == Kind::Scalar)
      return formatNumber(context.integer(field.operand), value.element, field.specification);
    const Vector &lanes = context.vector(value);
    if (value.kind == Kind::Mask)
      return formatMask(lanes, value);
    return formatList(value.lanes(), false, ", ", [&](int64_t lane) {
      return formatElement(lanes, lane * value.size(), value.element, field.specification);
    });
  }

  std::vector<Field> fields;
  std::string tail;
};

/// Cuts a long line between two characters of UTF-8.
std::string shorten(std::string line) {
  if (line.size() <= maxLineBytes)
    return line;
  size_t end = maxLineBytes;
  while (end && (line[end] & 0xC0) == 0x80)
    --end;
  return line.substr(0, end) + "...";
}

Action buildPrint(const Instruction &op) {
  return [message = Message(op)](Context &context) {
    // Once the output is full, formatting would only cost time.
    std::string text = context.canPrint() ? message.format(context) : "";
    for (size_t start = 0, end; start <= text.size(); start = end + 1) {
      end = std::min(text.find('\n', start), text.size());
      context.print(shorten(text.substr(start, end - start)));
    }
  };
}

Action buildAssert(const Instruction &op) {
  return [message = Message(op), condition = op.operands[0]](Context &context) {
    if (condition.kind == Kind::Scalar) {
      if (!context.integer(0u))
        trap("assertion-failed", {"assertion failed: ", shorten(message.format(context))});
      return;
    }
    const Vector &mask = context.vector(condition);
    for (int lane = 0; lane < condition.lanes(); ++lane) {
      if (Origin origin = mask.getOrigin(lane * condition.size(), 1))
        context.reportUse(origin, "and an `assert` tests the result");
      else if (!mask.data()[lane * condition.size()])
        trap("assertion-failed", {"assertion failed in lane ", lane, ": ", shorten(message.format(context))});
    }
  };
}

} // namespace

void addDebugOps(OpTable &table) {
  table.add({"debug.print"}, buildPrint);
  table.add({"debug.assert"}, buildAssert);
}

} // namespace vpto::sim
