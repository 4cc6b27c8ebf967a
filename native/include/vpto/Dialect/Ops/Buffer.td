// Tiles, views and pointers, and the scalar unit's accesses to them.

#ifndef VPTO_DIALECT_OPS_BUFFER_TD
#define VPTO_DIALECT_OPS_BUFFER_TD

include "mlir/Interfaces/ViewLikeInterface.td"
include "vpto/Dialect/OpBase.td"

// An op whose result aliases the memory of its first operand.
class AliasOp<string mnemonic, string doc, dag inputs, dag outputs, list<Rule> rules, list<Trait> traits = []>
    : PTO_Op<mnemonic, doc, [Pure, ViewLikeOpInterface] # traits, inputs, outputs, rules> {
  let extraClassDeclaration = "::mlir::Value getViewSource() { return (*this)->getOperand(0); }";
}

//===- Tiles --------------------------------------------------------------===//

def AllocTileOp : PTO_Op<"alloc_tile", "A local tile, at a given address or wherever there is room",
  [AttrSizedOperandSegments], (ins Optional<I64>:$addr, Optional<Index>:$valid_row, Optional<Index>:$valid_col),
  (outs Res<PTO_TileBufType, "", [MemAlloc]>:$result), [Rule<"tileLayout">, Rule<"validExtents">]> {
  let assemblyFormat = [{
    (`addr` `=` $addr^)? (`valid_row` `=` $valid_row^)? (`valid_col` `=` $valid_col^)? attr-dict
    `:` qualified(type($result))
  }];
}

def TileBufAddrOp : AliasOp<"tile_buf_addr", "The memory of a tile",
  (ins AnyTypeOf<[PTO_TileBufType, AnyMemRef], "a tile or memref">:$src), (outs Buffer:$dst),
  [SameElements<["src", "dst"]>, RuleOn<"sameRank", ["src", "dst"]>, RuleOn<"sameMemory", ["src", "dst"]>]>;

class ValidExtentOp<string mnemonic, string doc>
    : PTO_Op<mnemonic, doc, [Pure], (ins PTO_TileBufType:$src), (outs Index:$result)>;

def TileValidRowsOp : ValidExtentOp<"tile_valid_rows", "How many rows of a tile hold data">;
def TileValidColsOp : ValidExtentOp<"tile_valid_cols", "How many columns of a tile hold data">;

//===- Views --------------------------------------------------------------===//

def MakeTensorViewOp : AliasOp<"make_tensor_view", "A view of the memory at a pointer",
  (ins PtrIn<GM>:$ptr, Variadic<Index>:$shape, Variadic<Index>:$strides, OptionalAttr<PTO_ViewLayoutAttr>:$layout),
  (outs PTO_TensorViewType:$result), [SameElements<["ptr", "result"]>, Rule<"viewRank">], [AttrSizedOperandSegments]> {
  let assemblyFormat = [{
    $ptr `,` `shape` `=` ` ` `[` $shape `]` `,` `strides` `=` ` ` `[` $strides `]` attr-dict
    `:` qualified(type($result)) `` custom<PointerTo>(type($ptr), ref(type($result)))
  }];
}

def TensorViewAddrOp : AliasOp<"tensor_view_addr", "The memory of a view",
  (ins NotOnChip<AnyView>:$src), (outs NotOnChip<Buffer>:$dst),
  [SameElements<["src", "dst"]>, RuleOn<"sameRank", ["src", "dst"]>]>;

def PartitionViewOp : AliasOp<"partition_view", "A box within a tensor view",
  (ins PTO_TensorViewType:$source, Variadic<Index>:$offsets, Variadic<Index>:$sizes),
  (outs PTO_PartitionViewType:$result), [SameElements<["source", "result"]>, Rule<"partitionBounds">],
  [AttrSizedOperandSegments]> {
  // The result type may be left out, and then comes from the values of the sizes.
  let assemblyFormat = ?;
  let hasCustomAssemblyFormat = 1;
}

class ViewQueryOp<string mnemonic, string doc>
    : PTO_Op<mnemonic, doc, [Pure], (ins AnyView:$tensor_view, Index:$dim_index), (outs Index:$result)> {
  let assemblyFormat = "$tensor_view `,` $dim_index `:` type($tensor_view) `->` type($result) attr-dict";
}

def GetTensorViewDimOp : ViewQueryOp<"get_tensor_view_dim", "The extent of one dimension of a view">;
def GetTensorViewStrideOp : ViewQueryOp<"get_tensor_view_stride", "The stride of one dimension, in elements">;

//===- Pointers -----------------------------------------------------------===//

def AddPtrOp : AliasOp<"addptr", "Advance a pointer by a count of elements",
  (ins Ptr:$ptr, Index:$offset), (outs Ptr:$result), [], [AllTypesMatch<["ptr", "result"]>]> {
  let assemblyFormat = "$ptr `,` $offset attr-dict `:` custom<Pointer>(type($ptr)) `->` custom<Pointer>(type($result))";
}

def CastPtrOp : PTO_Op<"castptr", "A pointer from an address, a memref or another pointer; or a pointer's address",
  [Pure], (ins AnyTypeOf<[Buffer, AnyInteger], "an integer, pointer or memref">:$input),
  (outs AnyTypeOf<[Ptr, AnyInteger], "an integer or pointer">:$result),
  [Rule<"pointerCast">, RuleOn<"sameMemory", ["input", "result"]>]>;

def PtrToIntOp : PTO_Op<"ptrtoint", "A pointer's address", [Pure], (ins Ptr:$ptr), (outs I64:$result)> {
  let assemblyFormat = "$ptr attr-dict `:` custom<Pointer>(type($ptr)) `->` type($result)";
}

def IntToPtrOp : PTO_Op<"inttoptr", "A pointer from an address", [Pure], (ins AnyI64:$addr), (outs Ptr:$result)> {
  let assemblyFormat = "$addr attr-dict `:` type($addr) `->` custom<Pointer>(type($result))";
}

//===- Scalar accesses ----------------------------------------------------===//

class ScalarLoadOp<string mnemonic, string doc, Type buffer> : PTO_Op<mnemonic, doc, [RunsOn<"S">],
  (ins Reads<buffer>:$ptr, Index:$offset), (outs AnyType:$value), [ElementOf<"value", "ptr">]> {
  let assemblyFormat = "$ptr `[` $offset `]` attr-dict `:` custom<Pointer>(type($ptr)) `->` type($value)";
}

class ScalarStoreOp<string mnemonic, string doc, dag inputs>
    : PTO_Op<mnemonic, doc, [RunsOn<"S">], inputs, (outs), [ElementOf<"value", "ptr">]> {
  let assemblyFormat = "$value `,` $ptr `[` $offset `]` attr-dict `:` custom<Pointer>(type($ptr)) `,` type($value)";
}

def ScalarBuffer : AnyTypeOf<[Ptr, NotOnChip<AnyMemRef>], "a pointer, or a memref in GM">;

def LoadScalarOp : ScalarLoadOp<"load_scalar", "Read one element", ScalarBuffer>;
def StoreScalarOp : ScalarStoreOp<"store_scalar", "Write one element",
                                  (ins Writes<ScalarBuffer>:$ptr, Index:$offset, AnyType:$value)>;

def LoadOp : ScalarLoadOp<"load", "Read one element of any buffer", Buffer>;
def StoreOp : ScalarStoreOp<"store", "Write one element of any buffer",
                            (ins Writes<Buffer>:$ptr, Index:$offset, AnyType:$value)>;

defvar UncachedPtr = BufferOf<PtrIn<GM>, Ints>;

def LdDevOp : ScalarLoadOp<"ld_dev", "Read one integer from GM, bypassing the data cache", UncachedPtr>;
def StDevOp : ScalarStoreOp<"st_dev", "Write one integer to GM, bypassing the data cache",
                            (ins AnyType:$value, Writes<UncachedPtr>:$ptr, Index:$offset)>;

//===- Structs ------------------------------------------------------------===//

def DeclareStructOp : PTO_Op<"declare_struct", "An uninitialised struct", [], (ins), (outs PTO_StructType:$s)> {
  let assemblyFormat = "attr-dict `->` qualified(type($s))";
}

def FieldType : Rule<"fieldType", ["getS().getType()", "getPath()", Named<"value">.cpp]>;

def StructGetOp : PTO_Op<"struct_get", "Read a field of a struct", [],
  (ins PTO_StructType:$s, DenseI64ArrayAttr:$path), (outs AnyScalar:$value), [FieldType]> {
  let assemblyFormat = "$s `` $path attr-dict `:` qualified(type($s)) `->` type($value)";
}

def StructSetOp : PTO_Op<"struct_set", "Write a field of a struct", [],
  (ins PTO_StructType:$s, DenseI64ArrayAttr:$path, AnyScalar:$value), (outs), [FieldType]> {
  let assemblyFormat = "$s `` $path `,` $value attr-dict `:` qualified(type($s)) `,` type($value)";
}

#endif // VPTO_DIALECT_OPS_BUFFER_TD
