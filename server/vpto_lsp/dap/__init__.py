"""The debug adapter: the Debug Adapter Protocol over the simulator's debugger. Only this package speaks DAP."""
