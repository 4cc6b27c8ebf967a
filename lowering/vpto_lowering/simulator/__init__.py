"""The simulator: runs VPTO on the CPU, with run-time checks. Importing it loads NumPy and MLIR."""

from vpto_lowering.simulator.comparison import Comparison, compare, grids_of, outputs_of
from vpto_lowering.simulator.files import pack_arrays, read_arrays
from vpto_lowering.simulator.grids import Grid
from vpto_lowering.simulator.kernels import SimulationError, fit_and_run, run_kernel, simulate
from vpto_lowering.simulator.modules import translate
from vpto_lowering.simulator.options import SETTINGS, Options
from vpto_lowering.simulator.parameters import ArgumentError
from vpto_lowering.simulator.results import Coverage, Run, Trial
from vpto_lowering.simulator.running import run_module
from vpto_native.simulation import simulated_ops

SIMULATED = simulated_ops()

__all__ = [
    "SETTINGS",
    "SIMULATED",
    "ArgumentError",
    "Comparison",
    "Coverage",
    "Grid",
    "Options",
    "Run",
    "SimulationError",
    "Trial",
    "compare",
    "fit_and_run",
    "grids_of",
    "outputs_of",
    "pack_arrays",
    "read_arrays",
    "run_kernel",
    "run_module",
    "simulate",
    "translate",
]
