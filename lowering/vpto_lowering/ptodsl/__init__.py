"""PTODSL kernels, through the user's own `ptodsl` and ptoas. Importing this loads neither MLIR nor NumPy."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vpto_lowering.simulator import Run

__all__ = ["simulate"]


def simulate(kernel: Any, /, *arguments: Any, **keywords: Any) -> "Run":
    """Compile the result of a PTODSL kernel's `compile(...)` with ptoas, and run the output on the CPU.

    Arguments are positional, as for a launch, or named. Results are written into the given arrays and tensors. A
    keyword that is not a parameter is an option of the simulator, such as `blocks` or `ptoas`.

    Raises `SimulationError` for an error in the kernel, `ArgumentError` for a bad argument, and `TargetError` if ptoas
    cannot be run.
    """
    from vpto_lowering.ptodsl.in_process import simulate_compiled

    return simulate_compiled(kernel, arguments, keywords)
