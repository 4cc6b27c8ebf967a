"""Kernel and procedure definitions, their instances and constraints, and the selection of a kernel for an op."""

from vpto_frontend.definitions.constraint_context import CONSTRAINT_ARGUMENT_TYPES, VIEW_KINDS, ParameterInfo
from vpto_frontend.definitions.constraints import (
    ConstraintResult, Predicate, check_constraints, constraint_location, constraint_name,
)  # fmt: skip
from vpto_frontend.definitions.instances import (
    InstanceError, declared_arguments, read_instance, tile_specialization, write_instance,
)  # fmt: skip
from vpto_frontend.definitions.model import (
    DECORATORS, MISSING, TARGETS, UNKNOWN, Absent, FunctionSource, Instance, KernelDefinition, Namespace, OperandType,
    Origin, Parameter, ParameterKind, Procedure, TypePattern, Unit, def_line, positional_parameters,
)  # fmt: skip
from vpto_frontend.definitions.predicates import (
    AllOf, AnyOf, Not, broadcastable, continuous_memory, k_dim_aligned_64, requires_ub_memory, static_shape,
    tensor_rank,
)  # fmt: skip
from vpto_frontend.definitions.requests import ExpansionRequest, read_operand, read_request
from vpto_frontend.definitions.selection import Candidate, rank_candidates
from vpto_frontend.definitions.signatures import (
    OPERAND_TYPES, UNKNOWN_PATTERN, Signature, format_signature, implied_pattern, match_op, matching_types, op_name,
    signature_accepts, usable_signatures,
)  # fmt: skip

__all__ = [
    "CONSTRAINT_ARGUMENT_TYPES", "DECORATORS", "MISSING", "OPERAND_TYPES", "TARGETS", "UNKNOWN", "UNKNOWN_PATTERN",
    "VIEW_KINDS", "Absent", "AllOf", "AnyOf", "Candidate", "ConstraintResult", "ExpansionRequest", "FunctionSource",
    "Instance", "InstanceError", "KernelDefinition", "Namespace", "Not", "OperandType", "Origin", "Parameter",
    "ParameterInfo", "ParameterKind", "Predicate", "Procedure", "Signature", "TypePattern", "Unit", "broadcastable",
    "check_constraints", "constraint_location", "constraint_name", "continuous_memory", "declared_arguments",
    "def_line", "format_signature", "implied_pattern", "k_dim_aligned_64", "match_op", "matching_types", "op_name",
    "positional_parameters", "rank_candidates", "read_instance", "read_operand", "read_request", "requires_ub_memory",
    "signature_accepts", "static_shape", "tensor_rank", "tile_specialization", "usable_signatures", "write_instance",
]  # fmt: skip
