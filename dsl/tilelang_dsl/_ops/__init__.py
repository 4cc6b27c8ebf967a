"""The op table: every call that a kernel can make."""

from tilelang_dsl._ops.families import (
    arithmetic,
    conversion,
    cube,
    dma,
    lanes,
    language,
    loads,
    masks,
    pointers,
    sorting,
    stores,
    sync,
    writeback,
)
from tilelang_dsl._ops.unavailable import UNAVAILABLE

__all__ = ["FAMILIES", "METHODS", "OPS", "UNAVAILABLE"]

FAMILIES = {
    "Compile time and structure": language.LANGUAGE,
    "Masks": masks.MASKS,
    "Loads": loads.LOADS,
    "Stores": stores.STORES,
    "Arithmetic": arithmetic.ARITHMETIC,
    "Comparison": arithmetic.COMPARISON,
    "Reduction": arithmetic.REDUCTION,
    "Conversion": conversion.CONVERSION,
    "Filling and rearranging": lanes.LANES,
    "Sorting": sorting.SORTING,
    "Pointers and scalars": pointers.POINTERS,
    "Copies": dma.DMA,
    "Synchronisation": sync.SYNC,
    "Cube": cube.CUBE,
    "Cube write-back": writeback.WRITE_BACK,
}
OPS = {op.name: op for family in FAMILIES.values() for op in family}
METHODS = {op.name: op for op in language.METHODS}
