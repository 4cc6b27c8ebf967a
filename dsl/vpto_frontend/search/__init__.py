"""Finds instances of a generic kernel to check it with, and judges which of their faults are the author's."""

from vpto_frontend.search.backend import CompiledInstance
from vpto_frontend.search.coverage import Explorer, Search
from vpto_frontend.search.formatting import label, name_claims
from vpto_frontend.search.goals import Outcome
from vpto_frontend.search.reporting import judge
from vpto_frontend.search.runner import ShouldYield, finish
from vpto_frontend.search.runs import fault_of
from vpto_frontend.search.signatures import DeclaredSignature, declared_signatures
from vpto_frontend.search.space import Guess
from vpto_frontend.search.spans import place_in

__all__ = [
    "CompiledInstance",
    "DeclaredSignature",
    "Explorer",
    "Guess",
    "Outcome",
    "Search",
    "ShouldYield",
    "declared_signatures",
    "fault_of",
    "finish",
    "judge",
    "label",
    "name_claims",
    "place_in",
]
