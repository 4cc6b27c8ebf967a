"""Compare the CPU time of a profiled run with that of a plain one, for the kernels of `simulator.py`."""

import time

from simulator import CASES, parse_options


def main() -> None:
    options = parse_options(__doc__)
    print(f"{'kernel':14} {'plain s':>8} {'profiled s':>11} {'ratio':>6}")
    for name in options.names or CASES:
        kernel, arguments = CASES[name].kernel, CASES[name].arguments()
        seconds: dict[bool, list[float]] = {False: [], True: []}
        for profile in (False, True) * options.rounds:
            start = time.process_time()
            kernel.simulate(**arguments, profile=profile)
            seconds[profile].append(time.process_time() - start)
        plain, profiled = min(seconds[False]), min(seconds[True])
        print(f"{name:14} {plain:>8.2f} {profiled:>11.2f} {profiled / plain:>6.2f}", flush=True)


if __name__ == "__main__":
    main()
