#ifndef VPTO_DIALECT_TYPES_TD
#define VPTO_DIALECT_TYPES_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinTypeInterfaces.td"
include "vpto/Dialect/Dialect.td"

class PTO_Type<string name, string keyword, string doc, list<Trait> traits = []>
    : TypeDef<PTO_Dialect, name, traits> {
  let mnemonic = keyword;
  let summary = doc;
}

//===- Elements that MLIR lacks -------------------------------------------===//

class PTO_ElementType<string name, string keyword, string doc>
    : PTO_Type<name, keyword, doc, [MemRefElementTypeInterface]>;

def PTO_HiF8Type : PTO_ElementType<"HiF8", "hif8", "an 8-bit float of tapered precision">;
def PTO_F8E8M0Type : PTO_ElementType<"F8E8M0", "f8E8M0", "an 8-bit power of two">;
def PTO_F4E1M2x2Type : PTO_ElementType<"F4E1M2x2", "f4E1M2x2", "two 4-bit floats with one exponent bit">;
def PTO_F4E2M1x2Type : PTO_ElementType<"F4E2M1x2", "f4E2M1x2", "two 4-bit floats with two exponent bits">;
def PTO_HiF8x2Type : PTO_ElementType<"HiF8x2", "hif8x2", "two 8-bit floats of tapered precision">;
def PTO_BF16x2Type : PTO_ElementType<"BF16x2", "bf16x2", "two bf16 values">;

//===- Registers of the vector unit ---------------------------------------===//

def PTO_VRegType : PTO_Type<"VReg", "vreg", "a vector"> {
  let description = "A register of 256 bytes: `!pto.vreg<64xf32>`.";
  let parameters = (ins "int64_t":$lanes, "::mlir::Type":$elementType);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def PTO_MaskType : PTO_Type<"Mask", "mask", "a mask"> {
  let description = "A predicate register, seen as one bit for each lane of the given width: `!pto.mask<b32>`.";
  let parameters = (ins "unsigned":$laneBits);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def PTO_AlignType : PTO_Type<"Align", "align", "an align state"> {
  let description = "The bytes that an unaligned stream carries from one access to the next.";
}

//===- Buffers ------------------------------------------------------------===//

def PTO_PtrType : PTO_Type<"Ptr", "ptr", "a pointer"> {
  let description = "`!pto.ptr<f32, ub>`. The memory may be left out, and is then `gm`.";
  let parameters = (ins "::mlir::Type":$elementType, "::mlir::pto::AddressSpace":$space);
  let builders = [TypeBuilderWithInferredContext<(ins "::mlir::Type":$elementType, "AddressSpace":$space),
                                                 "return $_get(elementType.getContext(), elementType, space);">];
  let hasCustomAssemblyFormat = 1;
}

def PTO_StructType : PTO_Type<"Struct", "struct", "a struct"> {
  let description = "Scalars and nested structs on the scalar unit's stack: `!pto.struct<i32, f32>`.";
  let parameters = (ins ArrayRefParameter<"::mlir::Type">:$fields);
  let assemblyFormat = "`<` $fields `>`";
}

class PTO_ViewType<string name, string keyword, string doc> : PTO_Type<name, keyword, doc> {
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape, "::mlir::Type":$elementType);
  let assemblyFormat = "`<` custom<Shaped>($shape, $elementType) `>`";
}

def PTO_TensorViewType : PTO_ViewType<"TensorView", "tensor_view", "a tensor view">;
def PTO_PartitionViewType : PTO_ViewType<"PartitionView", "partition_tensor_view", "a partition of a tensor view">;

def PTO_TileBufType : PTO_Type<"TileBuf", "tile_buf", "a tile"> {
  let description = [{
    A two-dimensional buffer on the chip: `!pto.tile_buf<vec, 8x64xf32, valid=?x64, pad=1>`. Fields at their defaults
    are left out. The long form, `<loc=vec, dtype=f32, rows=8, ...>`, is read too. A valid extent that is known only at
    run time is `ShapedType::kDynamic`.
  }];
  let parameters = (ins
    "::mlir::pto::AddressSpace":$space, "int64_t":$rows, "int64_t":$cols, "::mlir::Type":$elementType,
    "int64_t":$validRows, "int64_t":$validCols, "::mlir::pto::BlockLayout":$blockLayout,
    "::mlir::pto::BoxLayout":$boxLayout, "int64_t":$fractalBytes, "::mlir::pto::PadValue":$pad,
    "::mlir::pto::CompactMode":$compact);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

#endif // VPTO_DIALECT_TYPES_TD
