"""Turns names, which may hold any character, into identifiers that C, C++ and the device toolchain accept."""

import re

LAUNCHER_PREFIX = "vpto_launch_"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The keywords of C23 and C++23, with GNU's.
_KEYWORDS = _words("""
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield compl
    concept const const_cast consteval constexpr constinit continue decltype default delete do double dynamic_cast else
    enum explicit export extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict return short signed
    sizeof static static_assert static_cast struct switch template this thread_local throw true try typedef typeid
    typename typeof typeof_unqual union unsigned using virtual void volatile while xor xor_eq
""")
# Macros of the compiler and of the standard headers, built-ins of the device's compiler, and our header's helpers.
_PREDEFINED = _words("""
    NULL EOF NAN INFINITY complex errno i386 imaginary linux math_errhandling noreturn stderr stdin stdout unix
    AICORE aicore block_idx block_num half vpto_f16_bits vpto_bf16_bits
""")
# The names of the implementation, and of our generated code.
_RESERVED_PREFIX = re.compile(rf"[0-9]|_[_A-Z]|VPTO_|{LAUNCHER_PREFIX}")
# The types and limits of <stdint.h> and <stddef.h>, and the device's float types.
_STANDARD_NAME = re.compile(
    r"(u?int(_least|_fast)?\d+|u?int(ptr|max)|s?size|ptrdiff|nullptr|max_align|w?char\d*|(b|hi)?float\d\w*)_t"
    r"|(U?INT(_LEAST|_FAST|PTR|MAX)?\d*|SIZE|PTRDIFF|WCHAR|WINT|SIG_ATOMIC)_(MIN|MAX|WIDTH|C)"
)
# ptoas strips these suffixes from the host's symbol, and defines `aivscope_dummy`. The rest are the linker's and C++'s.
_RESERVED_SYMBOL = re.compile(r".*_mix_ai[cv]|aivscope_dummy|main|std|_(init|fini|start|end|edata|etext)")

_MATH = _words("""
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs fdim floor fma
    fmax fmin fmod frexp gamma hypot ilogb j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround
    modf nan nearbyint nextafter pow remainder remquo rint round roundeven scalb scalbn sin sincos sinh sqrt tan tanh
    tgamma trunc y0 y1 yn cabs carg cexp cimag clog conj cpow creal csqrt finite isinf isnan signbit
""")
_C_LIBRARY = {name + suffix for name in _MATH for suffix in ("", "f", "l")} | _words("""
    abort abs accept access alloca assert bcopy bind bsearch bzero calloc clock clone close connect div dup exit ffs
    fork free getc gets index isfinite kill labs link listen llabs malloc memchr memcmp memcpy memmove memset mmap open
    pause pipe poll printf putc puts qsort raise rand random read realloc recv remove rename rewind rindex scanf select
    send signal sleep socket splice srand stat strcat strcmp strcpy strlen swab sync system tee time times truncate wait
    write
""")


def to_ascii(name: str) -> str:
    """Write a non-ASCII character as `u` and its code point, and a run of punctuation as an underscore."""
    escaped = re.sub(r"[^\0-\x7f]", lambda match: f"u{ord(match[0]):04x}", name)
    return re.sub(r"\W+", "_", escaped)


def is_identifier(name: str) -> bool:
    """Whether `name` can name a parameter in both C and C++."""
    is_reserved = (
        name in _KEYWORDS or name in _PREDEFINED or _RESERVED_PREFIX.match(name) or _STANDARD_NAME.fullmatch(name)
    )
    return name.isascii() and name.isidentifier() and not is_reserved


def is_symbol(name: str) -> bool:
    """Whether a kernel can be exported under this name."""
    return is_identifier(name) and not _RESERVED_SYMBOL.fullmatch(name)


def is_c_library_name(name: str) -> bool:
    """Whether a kernel of this name would clash with a common function of the C library, or replace it at run time."""
    return name in _C_LIBRARY


def to_symbol(name: str) -> str:
    """Return `name` if a kernel can be exported under it, and otherwise a similar name."""
    name = to_ascii(name)
    name = f"kernel_{name.lstrip('_')}" if _RESERVED_PREFIX.match(name) else name
    return name if is_symbol(name) else f"{name}_kernel"


def to_parameter(name: str, taken: set[str]) -> str:
    """Return an identifier that is not in `taken`, and add it. It is in lower case, so that it avoids most macros."""
    name = to_ascii(name).lower()
    name = f"arg_{name.lstrip('_')}" if _RESERVED_PREFIX.match(name) else name
    return unique(name if is_identifier(name) else f"{name}_arg", taken)


def unique(name: str, taken: set[str]) -> str:
    """Return `name`, with a number if it is in `taken`, and add the result."""
    result, number = name, 1
    while result in taken:
        number += 1
        result = to_symbol(f"{name}_{number}")
    taken.add(result)
    return result
