"""The simulator: runs VPTO on the CPU, with run-time checks. Importing it loads NumPy and MLIR."""

from vpto_lowering.simulator.files import pack_arrays, read_arrays
from vpto_lowering.simulator.interpreter import SIMULATED
from vpto_lowering.simulator.kernels import SimulationError, fit_and_run, run_kernel, simulate
from vpto_lowering.simulator.modules import translate
from vpto_lowering.simulator.parameters import ArgumentError
from vpto_lowering.simulator.running import Options, Run, run_module

__all__ = [
    "SIMULATED",
    "ArgumentError",
    "Options",
    "Run",
    "SimulationError",
    "fit_and_run",
    "pack_arrays",
    "read_arrays",
    "run_kernel",
    "run_module",
    "simulate",
    "translate",
]
