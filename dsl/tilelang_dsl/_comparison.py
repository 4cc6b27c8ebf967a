"""Checks that the two backends give a kernel the same IR."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import unified_diff
from typing import NamedTuple

from tilelang_dsl._backends import Specialized, analysed, check_pto_dialect_available, get_backend, lowering
from vpto_frontend.analysis import SemanticKernel


@dataclass(frozen=True)
class VerifyResult:
    """Whether IR passed the verifier, and why not."""

    passed: bool
    error: str | None = None


@dataclass(frozen=True)
class BackendComparisonResult:
    """The normalized outputs are in MLIR's generic form, so they differ only if the IR does."""

    kernel_name: str
    text_output: str
    pybind_output: str
    text_normalized: str
    pybind_normalized: str
    matches: bool
    normalized_matches: bool
    differences: tuple[str, ...]
    text_verify_passed: bool
    pybind_verify_passed: bool
    text_verify_error: str | None
    pybind_verify_error: str | None
    pybind_available: bool

    @property
    def ok(self) -> bool:
        return self.normalized_matches and self.text_verify_passed and self.pybind_verify_passed

    @property
    def has_differences(self) -> bool:
        return bool(self.differences)


class _BackendOutput(NamedTuple):
    output: str
    generic: str
    verified: VerifyResult


def compare_backends(
    kernel: SemanticKernel | Specialized,
    *,
    normalize_text: bool = True,
    skip_comments: bool = True,
    skip_blank_lines: bool = True,
    normalize_ssa_names: bool = False,
) -> BackendComparisonResult:
    """Lower a kernel with both backends, verify both results, and compare their ops, operands, types and attributes.

    Comments, spacing and the names of values never count, so the options change nothing.
    """
    semantic = analysed(kernel)
    text, pybind = _lower(semantic, "text"), _lower(semantic, "pybind")
    same = text.verified.passed and text.generic == pybind.generic
    lines = text.generic.splitlines(), pybind.generic.splitlines()
    sides = {"text": text, "pybind": pybind}
    failures = [f"{name}: {side.verified.error}" for name, side in sides.items() if not side.generic]
    return BackendComparisonResult(
        kernel_name=semantic.definition.name,
        text_output=text.output,
        pybind_output=pybind.output,
        text_normalized=text.generic,
        pybind_normalized=pybind.generic,
        matches=same,
        normalized_matches=same,
        differences=() if same else tuple(failures or unified_diff(*lines, "text", "pybind", n=1, lineterm="")),
        text_verify_passed=text.verified.passed,
        pybind_verify_passed=pybind.verified.passed,
        text_verify_error=text.verified.error,
        pybind_verify_error=pybind.verified.error,
        pybind_available=check_pto_dialect_available(),
    )


def _lower(kernel: SemanticKernel, backend: str) -> _BackendOutput:
    output = ""
    try:
        result = get_backend(backend).lower(kernel)
        output = result.as_text()
        return _BackendOutput(output, lowering().print_module(result.as_module(), generic=True), VerifyResult(True))
    except (ValueError, ImportError) as error:
        return _BackendOutput(output, "", VerifyResult(False, str(error)))


def run_backend_validation_suite(
    kernels: Iterable[SemanticKernel | Specialized],
    *,
    require_all_match: bool = False,
    normalize_text: bool = True,
    verbose: bool = False,
) -> tuple[BackendComparisonResult, ...]:
    """`compare_backends` for each kernel. With `require_all_match`, one that is not `ok` raises AssertionError."""
    results = tuple(map(compare_backends, kernels))
    if verbose:
        print_comparison_summary(results)
    if require_all_match and (failed := [result.kernel_name for result in results if not result.ok]):
        raise AssertionError(f"the backends disagree on: {', '.join(failed)}")
    return results


def print_comparison_summary(results: tuple[BackendComparisonResult, ...]) -> None:
    """Print the differences, and a count of the kernels that have none."""
    for result in results:
        if not result.ok:
            print(f"{result.kernel_name}:", *result.differences, sep="\n  ")
    print(f"The backends agree on {sum(result.ok for result in results)} of {len(results)} kernels.")
