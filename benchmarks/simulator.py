"""Time the simulator, with all its usual checks on, from the call of `simulate` to its result.

Each kernel works on tiles of 128 KiB. Figures are CPU time, the best of the rounds.
"""

from __future__ import annotations

import argparse
import time

import numpy as np

import tilelang_dsl as pto

SHAPE = (128, 256)
VECTORS = SHAPE[0] * SHAPE[1] // 64


@pto.vkernel(op="affine", dtypes=[(pto.f32,)])
def affine(x: pto.Tile) -> None:
    for row in range(x.shape[0]):
        left = x.shape[1]
        for column in range(0, x.shape[1], 64):
            live, left = pto.make_mask(pto.f32, left)
            pto.vsts(pto.vadds(pto.vmuls(pto.vlds(x[row, column:]), 2.0, live), 1.0, live), x[row, column:], live)


@pto.vkernel(op="masked", dtypes=[(pto.f32,)], advanced=True)
def masked(x: pto.Tile) -> None:
    live, _ = pto.make_mask(pto.f32, 50)
    for row in range(x.shape[0]):
        for column in range(0, x.shape[1], 64):
            v = pto.vlds(x[row, column:])
            powers = pto.vexp(pto.vsub(v, pto.vdup(pto.vcmax(v, live), live), live), live)
            pto.vsts(pto.vdiv(powers, pto.vdup(pto.vcadd(powers, live), live), live), x[row, column:], live)


@pto.vkernel(op="convert", dtypes=[(pto.f32,)], advanced=True)
def convert(x: pto.Tile) -> None:
    every, halves = pto.make_mask(pto.f32, pto.PAT.ALL), pto.make_mask(pto.f16, pto.PAT.ALL)
    even = pto.VcvtPartMode.EVEN
    for row in range(x.shape[0]):
        for column in range(0, x.shape[1], 64):
            v = pto.vlds(x[row, column:])
            narrow = pto.vcvt(v, pto.f16, every, rnd=pto.VcvtRoundMode.R, sat=pto.VcvtSatMode.SAT, part=even)
            positive = pto.vcmps(v, 0.0, every, pto.CmpMode.GT)
            pto.vsts(pto.vsel(pto.vcvt(narrow, pto.f32, halves, part=even), v, positive), x[row, column:], every)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    rounds = parser.parse_args().rounds
    data = np.random.default_rng(0).standard_normal(SHAPE, np.float32)
    print(f"{'kernel':8} {'vector ops':>10} {'ms':>7} {'ops a second':>13}")
    # With the vector ops in one iteration of the inner loop.
    for kernel, ops in ((affine, 5), (masked, 9), (convert, 6)):
        seconds = []
        for _ in range(rounds):
            start = time.process_time()
            kernel.simulate(x=data.copy())
            seconds.append(time.process_time() - start)
        print(
            f"{kernel.name:8} {ops * VECTORS:>10,} {min(seconds) * 1000:>7.1f} {ops * VECTORS / min(seconds):>13,.0f}"
        )


if __name__ == "__main__":
    main()
