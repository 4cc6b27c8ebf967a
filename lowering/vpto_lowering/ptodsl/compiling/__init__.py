"""From traced IR to ptoas's output and diagnostics. `compiler` and `building` are the entry points."""
