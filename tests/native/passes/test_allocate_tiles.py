import pytest

from small_kernels import assert_lines, check, run_passes
from vpto_native.lowered import Capacity, Machine

SMALL = Machine({"UB": Capacity(2048, 32)})


def addresses(result):
    (memory,) = result.facts.memories
    return [tile.address for tile in sorted(memory.tiles, key=lambda tile: tile.location)]


def test_a_tile_becomes_an_aligned_address():
    ub = "0,0,0,0,0,0,"
    passes = f"func.func(pto-place-tiles{{sizes={ub}4096 alignments={ub}512}})"
    assert_lines(
        run_passes(passes, "%a = tile 1x8\n%b = tile 2x8\ncopy_in %b"),
        "$a = pto.castptr %c0_i64_0 {vpto.bytes = 32 : i64}\n$b = pto.castptr %c512_i64 {vpto.bytes = 64 : i64}",
    )


def test_a_diagnostic_carries_its_numbers_as_data():
    (error,) = check("%a = tile 16x64  // memory-capacity", machine=SMALL).diagnostics
    assert error.arguments == ("4096", "2048")


def test_tiles_avoid_a_fixed_tile_and_fill_the_gap_before_it():
    assert addresses(check("%a = tile 4x64\n%b = tile 1x64 addr = %l512\n%c = tile 1x64")) == [768, 512, 0]


def test_tiles_are_allocated_from_the_top_if_the_kernel_uses_raw_addresses():
    result = check("%raw = pto.castptr %l0 : i64 -> !ub\n%a = tile 1x64\n%b = tile 2x64", machine=SMALL)
    assert addresses(result) == [1792, 1280]


def test_facts_count_parameters_and_local_tiles():
    result = check(
        """
        %a = tile 1x64
        %from = pto.tile_buf_addr %s : !tile -> !ub
        %to = pto.tile_buf_addr %t : !tile -> !ub
        %v = load %from[%c0]
        store %v, %a[%c0]
        store %v, %to[%c0]
        """,
        "%s: !tile, %n: index, %t: !tile",
    )
    (memory,) = result.facts.memories
    assert memory[:3] == ("UB", 248 * 1024, 2304)
    assert [(tile.address, tile.size, tile.parameter, tile.written) for tile in memory.tiles] == [
        (0, 256, None, True),
        (256, 1024, 0, False),
        (1280, 1024, 2, True),
    ]
    assert result.facts.pipes == {"V": 4}


def test_a_memory_that_the_machine_omits_has_no_capacity():
    machine = Machine({"MAT": Capacity(2048, 32)})
    (memory,) = check("%a = tile 1x64  // memory-capacity", machine=machine).facts.memories
    assert (memory.space, memory.capacity) == ("UB", 0)


def test_a_tile_may_fill_its_memory():
    assert check("%a = tile 8x64", machine=SMALL).ok


def test_only_the_oversized_tile_is_reported():
    result = check("%a = tile 9x64  // memory-capacity\n%b = tile 1x64\ncopy_in %a\ncopy_in %b", machine=SMALL)
    assert result.facts.memories[0].used == 2560


def test_only_the_first_tile_that_does_not_fit_is_reported():
    check(
        """
        %a = tile 5x64  // note
        %b = tile 4x64  // memory-capacity
        %c = tile 4x64
        copy_in %a
        copy_in %b
        copy_in %c
        """,
        machine=SMALL,
    )


def test_a_full_memory_is_reused_with_a_warning():
    body = "%a = tile 5x64  // note\ncopy_in %a\n%b = tile 4x64  // memory-reuse\ncopy_in %b"
    assert addresses(check(body, machine=SMALL)) == [0, 0]


def test_a_tile_lives_through_the_whole_loop_that_uses_it():
    body = "%a = tile 5x64\nfor %k < %n {\ncopy_in %a\n%b = tile 4x64  // memory-capacity\ncopy_in %b\n}"
    check(body, machine=SMALL)


@pytest.mark.parametrize(
    ("address", "marker"),
    [(1792, ""), (1824, "// memory-capacity"), (-32, "// memory-capacity"), (48, "// tile-alignment")],
)
def test_a_fixed_address(address, marker):
    assert check(f"%a = tile 1x64 addr = %l{address} {marker}", machine=SMALL).ok == (not marker)


def test_sizes_past_64_bits_do_not_wrap():
    assert not check(f"%a = tile {2**31 - 8}x{2**31 - 8}  // memory-capacity").ok
