// Sorting and merging lists in UB.

#ifndef VPTO_DIALECT_OPS_SORT_TD
#define VPTO_DIALECT_OPS_SORT_TD

include "vpto/Dialect/OpBase.td"

def VbitsortOp : PTO_Op<"vbitsort", "Sort each group of 32 scores, with their indices",
  [RunsOn<"V">, ForbiddenInVectorScope],
  (ins Writes<PtrIn<UB>>:$destination, Reads<PtrIn<UB>>:$source, Reads<PtrIn<UB>>:$indices, Index:$repeat_times)> {
  let ranges = [Bits<["repeat_times"], 8>];
}

def Vmrgsort4Op : PTO_Op<"vmrgsort4", "Merge up to four sorted lists",
  [RunsOn<"V">, ForbiddenInVectorScope, WritesControl],
  (ins Writes<BufferOf<PtrIn<UB>, F16OrF32>>:$destination, Reads<PtrIn<UB>>:$source0, Reads<PtrIn<UB>>:$source1,
       Reads<PtrIn<UB>>:$source2, Reads<PtrIn<UB>>:$source3, I64:$count, I64:$config), (outs),
  [SameElements<["destination", "source0", "source1", "source2", "source3"]>]>;

def GetVms4SrOp : PTO_Op<"get_vms4_sr", "The elements that the last merge consumed from each list", [ReadsControl],
                         (ins), (outs I16:$list0, I16:$list1, I16:$list2, I16:$list3)>;

#endif // VPTO_DIALECT_OPS_SORT_TD
