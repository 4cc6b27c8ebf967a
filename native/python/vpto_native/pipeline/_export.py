"""Adapting lowered VPTO to one release of ptoas."""

from typing import Any

from vpto_native import ir, passmanager
from vpto_native._values import Diagnostic
from vpto_native.profiles import SUPPORTED, Profile

_PASS_MANAGER: Any = passmanager.PassManager


def export(module: ir.Module, profile: Profile) -> None:
    """Rewrite a lowered module in place, so that this release of ptoas encodes what the module means.

    The result is only for that ptoas: it must not be simulated, or exported again.
    """
    options = f"{{changes={','.join(profile.changes)}}}" if profile.changes else ""
    _PASS_MANAGER.parse(f"builtin.module(pto-export{options})", module.context).run(module.operation)


def name_releases(diagnostic: Diagnostic) -> Diagnostic:
    """Start a `ptoas-lacks` warning with the releases that it holds for, which the passes do not know."""
    if diagnostic.code != "ptoas-lacks":
        return diagnostic
    releases = " and ".join(str(profile) for profile in SUPPORTED if profile.is_affected(diagnostic.arguments))
    return diagnostic._replace(message=f"ptoas {releases} {diagnostic.message}")
