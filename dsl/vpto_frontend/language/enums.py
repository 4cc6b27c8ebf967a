"""The language's named options. A member's value is how VPTO writes it."""

from enum import Enum


class Option(str, Enum):  # noqa: UP042 (`str()` must name the member, which StrEnum does not)
    """The base of every enum of the language."""


class MemorySpace(Option):
    """Where a tile lives or a pointer points."""

    GM = "gm"
    UB = "ub"
    MAT = "mat"
    LEFT = "left"
    RIGHT = "right"
    ACC = "acc"
    BIAS = "bias"
    SCALING = "scaling"


class Pipe(Option):
    """A hardware queue that runs its ops in order, beside the other pipes."""

    S = "PIPE_S"
    V = "PIPE_V"
    M = "PIPE_M"
    MTE1 = "PIPE_MTE1"
    MTE2 = "PIPE_MTE2"
    MTE3 = "PIPE_MTE3"
    FIX = "PIPE_FIX"
    ALL = "PIPE_ALL"


class Event(Option):
    """The number of a flag between two pipes (0 to 7) or two cores."""

    ID0 = "EVENT_ID0"
    ID1 = "EVENT_ID1"
    ID2 = "EVENT_ID2"
    ID3 = "EVENT_ID3"
    ID4 = "EVENT_ID4"
    ID5 = "EVENT_ID5"
    ID6 = "EVENT_ID6"
    ID7 = "EVENT_ID7"
    ID8 = "EVENT_ID8"
    ID9 = "EVENT_ID9"
    ID10 = "EVENT_ID10"
    ID11 = "EVENT_ID11"
    ID12 = "EVENT_ID12"
    ID13 = "EVENT_ID13"
    ID14 = "EVENT_ID14"
    ID15 = "EVENT_ID15"
    ID16 = "EVENT_ID16"
    ID17 = "EVENT_ID17"
    ID18 = "EVENT_ID18"
    ID19 = "EVENT_ID19"
    ID20 = "EVENT_ID20"
    ID21 = "EVENT_ID21"
    ID22 = "EVENT_ID22"
    ID23 = "EVENT_ID23"
    ID24 = "EVENT_ID24"
    ID25 = "EVENT_ID25"
    ID26 = "EVENT_ID26"
    ID27 = "EVENT_ID27"
    ID28 = "EVENT_ID28"
    ID29 = "EVENT_ID29"
    ID30 = "EVENT_ID30"
    ID31 = "EVENT_ID31"


class BarrierType(Option):
    """Which earlier and later accesses `mem_bar` orders."""

    VV_ALL = "VV_ALL"
    VST_VLD = "VST_VLD"
    VLD_VST = "VLD_VST"
    VST_VST = "VST_VST"
    VS_ALL = "VS_ALL"
    VST_LD = "VST_LD"
    VLD_ST = "VLD_ST"
    VST_ST = "VST_ST"
    SV_ALL = "SV_ALL"
    ST_VLD = "ST_VLD"
    LD_VST = "LD_VST"
    ST_VST = "ST_VST"


class MaskPattern(Option):
    """A fixed choice of active lanes."""

    ALL = "PAT_ALL"
    ALLF = "PAT_ALLF"
    EVEN = "PAT_EVEN"
    ODD = "PAT_ODD"
    VL1 = "PAT_VL1"
    VL2 = "PAT_VL2"
    VL3 = "PAT_VL3"
    VL4 = "PAT_VL4"
    VL8 = "PAT_VL8"
    VL16 = "PAT_VL16"
    VL32 = "PAT_VL32"
    VL64 = "PAT_VL64"
    VL128 = "PAT_VL128"
    M3 = "PAT_M3"
    M4 = "PAT_M4"
    H = "PAT_H"
    Q = "PAT_Q"


class PredicateDist(Option):
    """How a mask's bits are laid out in memory."""

    NORM = "NORM"
    US = "US"
    DS = "DS"
    PK = "PK"


class VLoadDist(Option):
    """How `vlds` spreads memory over lanes."""

    NORM = "NORM"
    BRC_B8 = "BRC_B8"
    BRC_B16 = "BRC_B16"
    BRC_B32 = "BRC_B32"
    BRC_BLK = "BRC_BLK"
    US_B8 = "US_B8"
    US_B16 = "US_B16"
    DS_B8 = "DS_B8"
    DS_B16 = "DS_B16"
    UNPK_B8 = "UNPK_B8"
    UNPK_B16 = "UNPK_B16"
    UNPK_B32 = "UNPK_B32"
    UNPK4 = "UNPK4"
    E2B_B16 = "E2B_B16"
    E2B_B32 = "E2B_B32"
    SPLT4CHN = "SPLT4CHN"
    SPLT2CHN_B8 = "SPLT2CHN_B8"
    SPLT2CHN_B16 = "SPLT2CHN_B16"


class VStoreDist(Option):
    """How `vsts` lays lanes out in memory."""

    NORM_B8 = "NORM_B8"
    NORM_B16 = "NORM_B16"
    NORM_B32 = "NORM_B32"
    ONE_POINT_B8 = "1PT_B8"
    ONE_POINT_B16 = "1PT_B16"
    ONE_POINT_B32 = "1PT_B32"
    PK_B16 = "PK_B16"
    PK_B32 = "PK_B32"
    PK_B64 = "PK_B64"
    PK4_B32 = "PK4_B32"
    MRG4CHN_B8 = "MRG4CHN_B8"
    MRG2CHN_B8 = "MRG2CHN_B8"
    MRG2CHN_B16 = "MRG2CHN_B16"


class DeinterleaveDist(Option):
    """How `vldsx2` splits memory into two vectors: by element, or by 32-byte block."""

    DINTLV = "DINTLV"
    BDINTLV = "BDINTLV"
    B8 = "DINTLV"
    B16 = "DINTLV"
    B32 = "DINTLV"
    BD = "BDINTLV"


class InterleaveDist(Option):
    """How `vstsx2` merges two vectors."""

    INTLV = "INTLV"
    B8 = "INTLV"
    B16 = "INTLV"
    B32 = "INTLV"


class PredicatePart(Option):
    """One half of a register."""

    LOWER = "LOWER"
    HIGHER = "HIGHER"


class CmpMode(Option):
    """A comparison of lanes."""

    EQ = "eq"
    NE = "ne"
    LT = "lt"
    LE = "le"
    GT = "gt"
    GE = "ge"


class PositionMode(Option):
    """The lane that `vdup` copies."""

    LOWEST = "LOWEST"
    HIGHEST = "HIGHEST"


class OrderMode(Option):
    """Whether `vci` counts up or down."""

    ASC = "ASC"
    DESC = "DESC"


class VcvtRoundMode(Option):
    """Rounding: to nearest even, to nearest away from zero, floor, ceiling, toward zero, to odd."""

    R = "R"
    A = "A"
    F = "F"
    C = "C"
    Z = "Z"
    O = "O"  # noqa: E741


class VcvtSatMode(Option):
    """Whether a conversion clamps values that do not fit."""

    SAT = "SAT"
    NOSAT = "NOSAT"


class VcvtPartMode(Option):
    """Which narrow lanes a conversion uses: one of every two, or one of every four."""

    EVEN = "EVEN"
    ODD = "ODD"
    P0 = "P0"
    P1 = "P1"
    P2 = "P2"
    P3 = "P3"


class PostUpdateMode(Option):
    """Whether `vstur` advances its position."""

    POST_UPDATE = "POST_UPDATE"
    NO_POST_UPDATE = "NO_POST_UPDATE"


class PadMode(Option):
    """What fills the padding of a copy."""

    PadNull = "PadNull"
    PadFirstElem = "PadFirstElem"
    PadValue = "PadValue"


class FractalMode(Option):
    """A change between plain (ND, DN) and fractal (NZ) matrix layouts."""

    ND2NZ = "nd2nz"
    DN2NZ = "dn2nz"
    NZ2ND = "nz2nd"
    NZ2DN = "nz2dn"
    NZ2NZ = "nz2nz"


class BLayout(Option):
    """The order of a tile's elements, or of its boxes."""

    ROW_MAJOR = "row_major"
    COL_MAJOR = "col_major"


class SLayout(Option):
    """The order inside a tile's boxes."""

    NONE_BOX = "none_box"
    ROW_MAJOR = "row_major"
    COL_MAJOR = "col_major"


class CompactMode(Option):
    """How tightly a tile's valid part is packed."""

    NULL = "null"
    NORMAL = "normal"
    ROW_PLUS_ONE = "row_plus_one"


class ViewLayout(Option):
    """The layout of a tensor in global memory."""

    ND = "nd"
    DN = "dn"
    NZ = "nz"
    MX_A_ZZ = "mx_a_zz"
    MX_B_NN = "mx_b_nn"


PIPE = Pipe
EVENT = Event
PAT = MaskPattern
