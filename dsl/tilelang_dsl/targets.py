"""What a target plug-in needs. Register a `Target` under the entry point `vpto_lsp.targets`."""

from vpto_frontend.targets import Machine, Memory, Message, Options, Refused, Target, TargetError

__all__ = ["Machine", "Memory", "Message", "Options", "Refused", "Target", "TargetError"]
