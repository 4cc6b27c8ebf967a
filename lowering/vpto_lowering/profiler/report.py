"""A profile as text that fits one screen."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import PurePath

from vpto_frontend.diagnostics import Span
from vpto_lowering.profiler.parameters import Parameter
from vpto_lowering.profiler.results import PipeUsage, Profile, WaitCost, percent
from vpto_lowering.profiler.sources import Locator, locate_in_file

_LINES, _WAITS, _CALL_SITES = 5, 3, 3
_SOURCE_WIDTH = 72
_IDLE = PipeUsage(0, 0, 0, 0, 0.0)


def format_report(profile: Profile, locate: Locator = locate_in_file) -> list[str]:
    names = _Names(profile, locate)
    usages = [["Pipe", "Busy", "", "Waiting", "", "Bytes", "Ops"]]
    for name, usage in _rows(profile).items():
        times = (*_with_share(usage.busy, profile), *_with_share(usage.waiting, profile))
        usages.append([name, *times, f"{usage.bytes:,}", f"{usage.ops:,}"])
    lanes = profile.lane_utilisation
    return _paragraphs(
        [f"Estimate: {profile.cycles:,} cycles{_describe_launch(profile)}", *_notes(profile)],
        [
            *(_table(usages, "<>>>>>>") if len(usages) > 1 else ()),
            *_describe_basis(profile),
            f"Critical path: {_describe_path(profile)}",
            *([] if lanes is None else [f"Active lanes in masked vector ops: {percent(lanes)}"]),
        ],
        _hottest_lines(profile, names),
        _costliest_waits(profile, names),
        [profile.assumptions, "Bytes, ops and lanes are exact.", profile.bound],
    )


def format_comparison(first: tuple[str, Profile, Locator], second: tuple[str, Profile, Locator]) -> list[str]:
    """Each side has a title. The report calls them A and B."""
    sides = {"A": first, "B": second}
    a, b = first[1], second[1]
    rows = [["", "A", "", "B", "", "B / A"], _compare("Cycles", a.cycles, b.cycles)]
    one, other = _rows(a), _rows(b)
    for name in one | other:
        left, right = one.get(name, _IDLE), other.get(name, _IDLE)
        shares = (*_with_share(left.busy, a), *_with_share(right.busy, b))
        rows.append([f"{name} busy", *shares, _ratio(left.busy, right.busy)])
    for name in one | other:
        left, right = one.get(name, _IDLE), other.get(name, _IDLE)
        rows += [_compare(f"{name} bytes", left.bytes, right.bytes)] * bool(left.bytes or right.bytes)
    details = []
    for label, (_, profile, locate) in sides.items():
        waits = [
            f"Costliest wait, {share}: {text}" for share, text, _ in _describe_waits(profile, _Names(profile, locate))
        ]
        facts = [f"Critical path: {_describe_path(profile)}", *waits[:1]]
        details.append([f"{label}: {each}" for each in (*facts, profile.assumptions, profile.bound)])
    return _paragraphs(
        [
            *(f"{label}: {title}{_describe_launch(profile)}" for label, (title, profile, _) in sides.items()),
            *dict.fromkeys((*_notes(a), *_notes(b))),
        ],
        [*_table(rows, "<>>>>>"), *(_describe_basis(a) or _describe_basis(b))],
        *details,
        [describe_difference(a, b)],
    )


def describe_difference(a: Profile, b: Profile) -> str:
    differences = "; ".join(find_differences(a, b))
    caveat = f", but they may not do the same work: {differences}" * bool(differences)
    if a.cycles == b.cycles:
        return f"A and B take the same number of cycles{caveat}."
    faster, slower = ("A", "B") if a.cycles < b.cycles else ("B", "A")
    saved = abs(a.cycles - b.cycles) / max(a.cycles, b.cycles)
    return f"{faster}{'' if caveat else ' is faster: it'} takes {percent(saved)} fewer cycles than {slower}{caveat}."


def find_differences(a: Profile, b: Profile) -> list[str]:
    """Return the signs that two runs did not solve the same problem."""
    found = []
    for name, size in b.sizes.items():
        if name in a.sizes and a.sizes[name] != size:
            found.append(f"`{name}` is {a.sizes[name]} in A and {size} in B")
        elif name not in a.sizes and name in b.drawn:
            found.append(f"only B has `{name}`, which is arbitrary")
    if a.output_elements != b.output_elements:
        found.append(f"A writes {a.output_elements:,} elements and B {b.output_elements:,}")
    return found


def format_parameters(parameters: Mapping[str, Parameter]) -> list[str]:
    return _table([[name, f"{it.value:g}", f"{it.basis}: {it.note}"] for name, it in parameters.items()], "<><")


class _Names:
    """Says "line 12", and adds the file if it is not the kernel's."""

    def __init__(self, profile: Profile, locate: Locator) -> None:
        self.locate = locate
        outermost = [(each.span, *each.calls)[-1] for each in profile.instructions[:1]]
        self._file = locate(outermost[0]).file if outermost else ""

    def line(self, span: Span) -> str:
        file, line, _ = self.locate(span)
        return f"line {line}" if file in (self._file, "") else f"{PurePath(file).name}:{line}"

    def call_sites(self, sites: Iterable[tuple[Sequence[Span], float]], profile: Profile) -> str:
        """Share out cycles among the innermost calls in which the chains differ."""
        chains = [([*map(self.line, calls)], cycles) for calls, cycles in sites]
        levels = enumerate(zip(*(chain for chain, _ in chains), strict=False))
        depth = next((depth for depth, lines in levels if len(set(lines)) > 1), 0)
        totals: dict[str, float] = {}
        for chain, cycles in sorted(chains, key=lambda each: -each[1]):
            totals[chain[depth]] = totals.get(chain[depth], 0) + cycles
        ranked = sorted(totals, key=lambda line: -totals[line])
        ranked = [line for line in ranked if totals[line]] or ranked
        shown = [f"{line} ({_share(totals[line], profile)})" for line in ranked] if len(ranked) > 1 else ranked
        rest = f" and {len(shown) - _CALL_SITES} more" * (len(shown) > _CALL_SITES)
        return f"called from {', '.join(shown[:_CALL_SITES])}{rest}"


def _hottest_lines(profile: Profile, names: _Names) -> list[str]:
    rows = []
    for line in (each for each in profile.lines[:_LINES] if each.critical >= profile.cycles / 500):
        source = _shorten(names.locate(line.span).text or line.op)
        rows.append([f"  {_share(line.critical, profile):>4}", line.pipe, names.line(line.span), source])
        # A scope that was inferred has the location of its first op.
        if line.op.endswith("vecscope"):
            rows.append(["", "", "", "this is the overhead of the vector scope that starts here"])
        if len(line.call_sites) > 1:
            rows.append(
                ["", "", "", names.call_sites(((calls, it.critical) for calls, it in line.call_sites), profile)]
            )
    return ["Hottest lines, by share of the critical path:"] * bool(rows) + _table(rows, "><<<")


def _costliest_waits(profile: Profile, names: _Names) -> list[str]:
    lines = []
    for share, text, callers in islice(_describe_waits(profile, names), _WAITS):
        lines += [f"  {share:>4}  {text}", *[f"        {callers}"] * bool(callers)]
    if not lines:
        return ["No wait costs as much as 1% of the cycles."]
    return ["Costliest waits, by the share of the cycles that overlap could save there:", *lines]


def _describe_waits(profile: Profile, names: _Names) -> Iterator[tuple[str, str, str]]:
    """Yield each costly wait's share, description and call sites. Calls of one procedure are taken together."""
    groups: dict[object, list[WaitCost]] = {}
    for wait in (each for each in profile.waits if each.critical):
        groups.setdefault((wait.core, wait.pipe, wait.span[:2], wait.set_pipe, wait.set_span[:2]), []).append(wait)
    for cycles, waits in sorted(
        ((sum(it.critical for it in own), own) for own in groups.values()), key=lambda it: -it[0]
    ):
        if cycles < profile.cycles / 100:
            break
        wait, flags = waits[0], _merge_flags({flag for each in waits for flag in each.flags})
        callers = []
        if sites := [(each.calls, each.critical) for each in waits if each.calls]:
            callers.append(names.call_sites(sites, profile))
        set_sites = [(each.set_calls, each.critical) for each in waits if each.set_calls]
        if set_sites and dict(set_sites).keys() != dict(sites).keys():
            callers.append(f"{names.line(wait.set_span)} is {names.call_sites(set_sites, profile)}")
        verb = "set" if "set" in wait.set_op else f"the last being {wait.set_pipe}"
        cause = f"{f'by {wait.set_pipe}' if 'rls_buf' in wait.set_op else verb} on {names.line(wait.set_span)}"
        waiter = f"{wait.core} {wait.pipe}".strip()
        text = f"{names.line(wait.span)}: {waiter} waits for {flags}, {cause}"
        yield _share(cycles, profile), text, "; ".join(callers)


def _merge_flags(flags: Iterable[str]) -> str:
    """Return, for example, "flag ID0/ID1 from V to MTE2"."""
    names = [each.split() for each in sorted(flags)]
    if len(set(map(len, names))) > 1:
        return " or ".join(map(" ".join, names))
    return " ".join("/".join(dict.fromkeys(words)) for words in zip(*names, strict=True))


def _rows(profile: Profile) -> dict[str, PipeUsage]:
    return {f"{kind} {name}".strip(): it for kind, pipes in profile.cores.items() for name, it in pipes.items()}


def _describe_launch(profile: Profile) -> str:
    waves = f"{profile.waves:,} wave{'s' * (profile.waves > 1)}"
    return f", for {profile.blocks:,} blocks in {waves}" * (profile.blocks > 1)


def _describe_basis(profile: Profile) -> list[str]:
    has_several_cores = profile.blocks > 1 or len(profile.cores) > 1
    return ["Times are those of each pipe's busiest core. Bytes and ops are totals of all cores."] * has_several_cores


def _describe_path(profile: Profile) -> str:
    shares = (f"{it.core} {it.pipe} {_share(it.cycles, profile)}".strip() for it in profile.critical_path)
    return ", ".join(shares) or "empty"


def _notes(profile: Profile) -> Iterator[str]:
    yield from (f"Note: {each}" for each in profile.notes)
    if overrides := [f"{name} = {value:g}" for name, value in profile.overrides.items()]:
        yield f"Overridden: {', '.join(overrides)}"


def _share(cycles: float, profile: Profile) -> str:
    return percent(cycles / profile.cycles if profile.cycles else 0)


def _with_share(cycles: int, profile: Profile) -> tuple[str, str]:
    return f"{cycles:,}", _share(cycles, profile)


def _compare(name: str, left: int, right: int) -> list[str]:
    return [name, f"{left:,}", "", f"{right:,}", "", _ratio(left, right)]


def _ratio(left: int, right: int) -> str:
    return f"{right / left:.2f}" if left else "-"


def _shorten(text: str) -> str:
    return text if len(text) <= _SOURCE_WIDTH else text[: _SOURCE_WIDTH - 3] + "..."


def _table(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{alignment}{width}" for alignment, width in zip(alignments, widths, strict=False)]
    return ["  ".join(map(format, row, formats)).rstrip() for row in rows]


def _paragraphs(*paragraphs: Sequence[str]) -> list[str]:
    return [line for paragraph in paragraphs if paragraph for line in ("", *paragraph)][1:]
