"""Copies an array of any length through two buffers in UB, so that one fills while the other drains."""

import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE

GM_F32 = pto.ptr(pto.f32, pto.MemorySpace.GM)
CHUNK = 2048
ITEM_BYTES = pto.bytewidth(pto.f32)


@pto.inline_proc
def pass_through(source, target, buffer, start, length, event):
    """Copy the chunk at `start`, if there is one. Each buffer has its own `event`."""
    if start < length:
        size = min(length - start, CHUNK) * ITEM_BYTES
        pto.wait_flag(PIPE.MTE3, PIPE.MTE2, event)  # The buffer is free.
        pto.copy_gm_to_ubuf(
            src=pto.addptr(source, start), dst=buffer.as_ptr(), n_burst=1, len_burst=size, gm_stride=0, ub_stride=0
        )
        pto.set_flag(PIPE.MTE2, PIPE.MTE3, event)
        pto.wait_flag(PIPE.MTE2, PIPE.MTE3, event)  # The buffer is full.
        pto.copy_ubuf_to_gm(
            src=buffer.as_ptr(), dst=pto.addptr(target, start), n_burst=1, len_burst=size, gm_stride=0, ub_stride=0
        )
        pto.set_flag(PIPE.MTE3, PIPE.MTE2, event)


@pto.vkernel(op="example.copy", dtypes=[(pto.f32, pto.f32, pto.i32)], advanced=True)
def copy(source: GM_F32, target: GM_F32, length: pto.i32):
    ping = pto.Tile([1, CHUNK], pto.f32, pto.MemorySpace.UB)
    pong = pto.Tile([1, CHUNK], pto.f32, pto.MemorySpace.UB)
    pto.set_loop_size_outtoub(1, 1)
    pto.set_loop_size_ubtoout(1, 1)

    # Both buffers start free.
    pto.set_flag(PIPE.MTE3, PIPE.MTE2, EVENT.ID0)
    pto.set_flag(PIPE.MTE3, PIPE.MTE2, EVENT.ID1)
    for start in range(0, length, 2 * CHUNK):
        pass_through(source, target, ping, start, length, EVENT.ID0)
        pass_through(source, target, pong, start + CHUNK, length, EVENT.ID1)
    # Consume the last flags, or the next kernel's waits would pass too early.
    pto.wait_flag(PIPE.MTE3, PIPE.MTE2, EVENT.ID0)
    pto.wait_flag(PIPE.MTE3, PIPE.MTE2, EVENT.ID1)
    return
