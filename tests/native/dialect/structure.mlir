// What a kernel holds beside the pto ops, as a seed for the fuzzer.
!row = memref<?x?xf32, strided<[?, ?], offset: ?>, #pto.address_space<vec>>
!whole = memref<8x64xf32, #pto.address_space<vec>>
!v = !pto.vreg<64xf32>
!p = !pto.ptr<f32, ub>
#here = loc("k.py":1:2 to 3:4)
module attributes {pto.target_arch = "a5"} {
  func.func private @half(%x: index) -> (index, i32) attributes {pto.tilelang.inline_proc} {
    %two = arith.constant 2 : index
    %h = arith.floordivsi %x, %two : index loc(callsite(#here at "k.py":9:1))
    %n = arith.index_cast %h : index to i32
    return %h, %n : index, i32
  }
  func.func @k(%t: !pto.tile_buf<vec, 8x64xf32, valid=?x64>, %s: f32, %u: ui32) attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %one = arith.constant 1.0 : f32
    %wide = arith.constant -7 : i64
    %narrow = arith.trunci %wide : i64 to i32
    %plain = builtin.unrealized_conversion_cast %u : ui32 to i32
    %less = arith.cmpi slt, %narrow, %plain : i32
    %scale = arith.select %less, %s, %one : f32
    %rows = pto.tile_valid_rows %t : !pto.tile_buf<vec, 8x64xf32, valid=?x64> -> index
    %h:2 = func.call @half(%rows) : (index) -> (index, i32)
    %all = pto.tile_buf_addr %t : !pto.tile_buf<vec, 8x64xf32, valid=?x64> -> !whole
    pto.vecscope {
      %left = scf.for %r = %c0 to %h#0 step %c1 iter_args(%n = %h#1) -> (i32) {
        %m, %rest = pto.plt_b32 %n : i32 -> !pto.mask<b32>, i32
        %row = memref.subview %all[%r, %c0] [%c1, %rows] [%c1, %c1] : !whole to !row
        %v = pto.vlds %row[%c0] : !row -> !v
        %w = scf.if %less -> (!v) {
          %x = pto.vmuls %v, %scale, %m : !v, f32, !pto.mask<b32> -> !v
          scf.yield %x : !v
        } else {
          scf.yield %v : !v
        }
        pto.vsts %w, %row[%c0], %m : !v, !row, !pto.mask<b32>
        scf.yield %rest : i32
      }
    }
    %p = pto.castptr %all : !whole -> !p
    pto.strict_vecscope(%p, %c0, %c1) {
    ^bb0(%q: !p, %from: index, %to: index):
      %a = pto.vldas %q : !p -> !pto.align
      %b = scf.for %i = %from to %to step %to iter_args(%state = %a) -> (!pto.align) {
        %v, %next = pto.vldus %q, %state : !p, !pto.align -> !v, !pto.align
        scf.yield %next : !pto.align
      }
    } : (!p, index, index) -> ()
    return
  }
}
