"""What benchmarks on an NVIDIA GPU share."""

import ctypes
import os
import statistics

# Ten times the largest cache. A job's time on the host is mostly in touching several copies of it.
TRAFFIC = int(os.environ.get("ASSAY_TRAFFIC_MIB", "512")) << 20


def copy_rate():
    """Bytes a nanosecond, read and written, of cuMemcpyDtoD between two events."""
    library = ctypes.CDLL("libcuda.so.1")

    def call(name, *arguments):
        code = getattr(library, name)(*arguments)
        assert code == 0, f"{name} gave {code}"

    context, start, stop, source, destination = (ctypes.c_void_p() for _ in range(5))
    size, milliseconds, times = ctypes.c_size_t(TRAFFIC // 2), ctypes.c_float(), []
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    for event, memory in ((start, source), (stop, destination)):
        call("cuEventCreate", ctypes.byref(event), 0)
        call("cuMemAlloc_v2", ctypes.byref(memory), size)
    for _ in range(21):
        call("cuEventRecord", start, None)
        call("cuMemcpyDtoDAsync_v2", destination, source, size, None)
        call("cuEventRecord", stop, None)
        call("cuEventSynchronize", stop)
        call("cuEventElapsedTime", ctypes.byref(milliseconds), start, stop)
        times.append(milliseconds.value * 1e6)
    call("cuDevicePrimaryCtxRelease_v2", 0)
    return TRAFFIC / statistics.median(times)


def nvidia_target(service):
    """The first target that a GPU of this host runs; or None, after saying so."""
    for listed in service.get("/v1/targets").json["targets"]:
        if listed["executor"] == "device" and listed["target"].startswith("nvptx:"):
            return listed["target"]
    print("skipped: this host has no NVIDIA GPU")
    return None
