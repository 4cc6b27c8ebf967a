// `print`, `assert` and debug information. Only the simulator runs these ops, and the front end emits them only for it.
//
// `format` is text in which `{{` and `}}` stand for braces, and each `{SPECIFICATION}` for the next of `values`. A
// specification is `[<>][+ ][#][0][WIDTH][.PRECISION][bdoxXeEfg]`, as in Python, and applies to each lane or element.
//
// A tile or a pointer is followed by these indices, which describe the elements to show:
//   the first row and column; the number of rows and of columns; the rank to show them with, from 0 to 2;
//   the rows and columns of a box; and in elements, the row and column strides between boxes and then within one.
//
// The ops declare no access to that memory, so the static checks and the placement of tiles ignore them.

#ifndef VPTO_DIALECT_OPS_DEBUG_TD
#define VPTO_DIALECT_OPS_DEBUG_TD

include "vpto/Dialect/OpBase.td"

def DebugPrintOp : PTO_Op<"debug.print", "Add a line to the simulator's output", [],
                          (ins Variadic<AnyType>:$values, StrAttr:$format)> {
  let assemblyFormat = "$format (`,` $values^ `:` type($values))? attr-dict";
}

def DebugAssertOp : PTO_Op<"debug.assert", "Stop the simulator unless a condition, or each lane of a mask, is true", [],
                           (ins AnyTypeOf<[I1, Mask]>:$condition, Variadic<AnyType>:$values, StrAttr:$format)> {
  let assemblyFormat = "$condition `:` type($condition) `,` $format (`,` $values^ `:` type($values))? attr-dict";
}

// Debug information. The front end keeps the tables that each `id` indexes.

def DebugStatementOp : PTO_Op<"debug.statement", "Mark the start of a statement, where the debugger can stop", [],
                              (ins I64Attr:$id)> {
  let assemblyFormat = "$id attr-dict";
}

def DebugValueOp : PTO_Op<"debug.value", "Record a value that a variable holds, for the debugger", [],
                          (ins AnyType:$value, I64Attr:$id)> {
  let assemblyFormat = "$id `,` $value `:` type($value) attr-dict";
}

#endif // VPTO_DIALECT_OPS_DEBUG_TD
