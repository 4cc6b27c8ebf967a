"""Fakes of CANN's runtime and of PyTorch. They run no kernel, and only print the arguments of each launch."""

import ctypes
import struct
import subprocess
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np

WARNINGS = ("-Wall", "-Wextra", "-Werror", "-pedantic")
STREAM = 0x7654_3210_0000

_LAUNCH = """\
extern "C" void fake_configure(unsigned blocks, void *stream);
#define VPTO_KERNEL
#define VPTO_GM
#define VPTO_LAUNCH(kernel, blocks, stream) (fake_configure(blocks, stream), kernel)
"""

_RUNTIME = """\
extern "C" int printf(const char *, ...);
extern "C" int fflush(void *);

template <typename T> static void record(T value) {
  printf(" ");
  for (unsigned at = 0; at < sizeof value; ++at) printf("%02x", ((unsigned char *)&value)[at]);
}
template <typename... T> static void finish(const char *symbol, T... values) {
  (record(values), ...);
  printf(" %s\\n", symbol);
  fflush(nullptr);
}
extern "C" void fake_configure(unsigned blocks, void *stream) { record(blocks), record(stream); }
"""

# Allocations are only numbered, and copies do nothing.
FAKE_ACL = f"""\
#include <stddef.h>
typedef void *aclrtStream;
enum aclrtMemMallocPolicy {{ ACL_MEM_MALLOC_HUGE_FIRST }};
enum aclrtMemcpyKind {{ ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST }};
inline int aclInit(const char *) {{ return 0; }}
inline int aclFinalize() {{ return 0; }}
inline int aclrtSetDevice(int) {{ return 0; }}
inline int aclrtCreateStream(aclrtStream *stream) {{ return *stream = (void *){STREAM}, 0; }}
inline int aclrtSynchronizeStream(aclrtStream) {{ return 0; }}
inline int aclrtMalloc(void **at, size_t, aclrtMemMallocPolicy) {{ static size_t n; return *at = (void *)++n, 0; }}
inline int aclrtMemcpy(void *, size_t, const void *, size_t, aclrtMemcpyKind) {{ return 0; }}
"""


def execute(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def fake_launch_flags():
    """The flags with which g++ compiles a launcher in the working folder."""
    Path("fake_launch.h").write_text(_LAUNCH)
    return "-std=c++17", *WARNINGS, "-include", "fake_launch.h"


def link_fake_library(launcher, stubs, library):
    """Link a launcher with fake kernels. `stubs` maps each symbol to the parameter types of its host stub."""
    kernels = [
        f'extern "C" void {symbol}({", ".join(f"{type_} a{at}" for at, type_ in enumerate(types))}) '
        f"{{ finish(__func__{''.join(f', a{at}' for at in range(len(types)))}); }}\n"
        for symbol, types in stubs.items()
    ]
    Path("fake_runtime.cpp").write_text(_RUNTIME + "".join(kernels))
    # In one translation unit, a declaration whose types differ from the stub's is an error.
    flags = *fake_launch_flags(), "-include", "fake_runtime.cpp", "-shared", "-fPIC", "-Wl,--no-undefined"
    execute("g++", *flags, launcher, "-o", library)


def launch_line(symbol, blocks, codes, *values):
    """The line that the fake runtime prints. `codes` has the `struct` format of each value."""
    pairs = zip("IP" + codes, (blocks, STREAM, *values), strict=True)
    return "".join(f" {struct.pack(code, value).hex()}" for code, value in pairs) + f" {symbol}\n"


class FakeTensor(np.ndarray):
    def data_ptr(self):
        return self.ctypes.data

    def is_contiguous(self):
        return self.flags.c_contiguous


FAKE_TORCH = SimpleNamespace(
    float16=np.float16,
    bfloat16=ml_dtypes.bfloat16,
    int16=np.int16,
    tensor=np.array,
    ones=lambda shape, dtype, device: np.ones(shape, dtype).view(FakeTensor),
    empty_like=np.empty_like,
    npu=SimpleNamespace(
        current_stream=lambda: SimpleNamespace(_as_parameter_=ctypes.c_void_p(STREAM)), synchronize=lambda: None
    ),
)
