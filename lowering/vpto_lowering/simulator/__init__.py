"""Runs VPTO on the CPU, and checks it as it goes. Importing this loads NumPy and MLIR."""

from vpto_lowering.simulator.interpreter import SIMULATED
from vpto_lowering.simulator.kernels import SimulationError, run_kernel
from vpto_lowering.simulator.parameters import ArgumentError
from vpto_lowering.simulator.running import Options, Run, run_module

__all__ = ["SIMULATED", "ArgumentError", "Options", "Run", "SimulationError", "run_kernel", "run_module"]
