"""The debugger: stops a run of the simulator, and reads its variables."""
