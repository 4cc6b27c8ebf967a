"""Instance search: checks a generic kernel by finding concrete instances of it.

Most errors show only once the element types, tile shapes, memory spaces and attributes are known, and a kernel usually
leaves many of them unspecified. The search guesses values for them, and takes care not to report an error that only a
bad guess causes.

1. Each declared op and signature, and each pinned instance, is a goal (`signatures`, `goals`). Whatever it leaves
   unspecified is a search variable with a short list of values to try (`space`).
2. A best-first search finds an assignment of the variables that the kernel's `constraints` accept (`constraints`).
3. The kernel is compiled with that assignment (`runner`, `runs`). While there is an error, hill climbing finds the
   variables that it depends on (`causes`), and changes them (`neighbours`) until compilation gets further into the
   kernel (`hill_climbing`). Constants in the source, and a diagnostic's `expected` and `found`, suggest which values
   to try first (`hints`). The text of a message is never read.
4. Each arm of a compile-time branch that no instance has taken becomes a further goal (`coverage`).
5. A diagnostic that depends on no guess is reported as it is. Any other is an error only if no instance tried reaches
   its line without it (`reporting`).

The search is deterministic, has a fixed budget, and runs in short steps so that an editor can interrupt it (`driver`).
It reaches the verifier and the lowering passes only through the caller's subclass of `CompiledInstance`.
"""

from vpto_frontend.search.backend import CompiledInstance
from vpto_frontend.search.driver import InstanceSearch, SearchResult, WarmStart, complete_instance
from vpto_frontend.search.reporting import format_instance
from vpto_frontend.search.runner import ShouldYield
from vpto_frontend.search.runs import key_of, span_within
from vpto_frontend.search.shadowing import shadowed_kernels
from vpto_frontend.search.signatures import DeclaredSignature, signatures_to_check

__all__ = [
    "CompiledInstance", "DeclaredSignature", "InstanceSearch", "SearchResult", "ShouldYield", "WarmStart",
    "complete_instance", "format_instance", "key_of", "shadowed_kernels", "signatures_to_check", "span_within",
]  # fmt: skip
