/* A stand-in for libcuda with one sm_86 that rejects all PTX. Its log says what the process was able to do.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { INVALID_PTX = 218, ERROR_LOG = 5, ERROR_LOG_BYTES };

#define SUCCEEDS(name) \
    int name(void) {   \
        return 0;      \
    }
#define UNREACHED(name) int name(void) __attribute__((alias("unreached")));

static int unreached(void) {
    abort();
}

SUCCEEDS(cuInit)
SUCCEEDS(cuDeviceGet)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuEventCreate)
UNREACHED(cuModuleUnload)
UNREACHED(cuModuleGetFunction)
UNREACHED(cuModuleGetGlobal_v2)
UNREACHED(cuFuncGetAttribute)
UNREACHED(cuFuncSetAttribute)
UNREACHED(cuCtxSetLimit)
UNREACHED(cuMemAlloc_v2)
UNREACHED(cuMemFree_v2)
UNREACHED(cuMemsetD8Async)
UNREACHED(cuMemcpyHtoD_v2)
UNREACHED(cuMemcpyDtoH_v2)
UNREACHED(cuLaunchKernel)
UNREACHED(cuCtxSynchronize)
UNREACHED(cuEventRecord)
UNREACHED(cuEventQuery)
UNREACHED(cuEventElapsedTime)

int cuDeviceGetAttribute(int *value, int which) {
    static const int values[128] = {[10] = 32, [16] = 5, [75] = 8, [76] = 6};
    *value = values[which];
    return 0;
}

int cuDeviceGetName(char *name, int room) {
    return snprintf(name, room, "Picky") < 0;
}

int cuGetErrorString(int code, const char **text) {
    *text = "a PTX JIT compilation failed";
    return code != INVALID_PTX;
}

static const char *outcome(int returned) {
    return returned >= 0 ? "open" : errno == EPERM || errno == EACCES ? "shut" : "odd";
}

/* CUDA_STAND_IN_FILE names a file of the test's. */
int cuModuleLoadDataEx(void **module, const char *ptx, unsigned count, const int *options, void **values) {
    *module = NULL;
    if (count != 2 || options[0] != ERROR_LOG || options[1] != ERROR_LOG_BYTES)
        abort();
    snprintf(values[0], (uintptr_t)values[1], "ptxas dislikes %.13s; network %s, file %s, secret %s",
             strstr(ptx, ".target"), outcome(socket(AF_INET, SOCK_STREAM, 0)),
             outcome(open(getenv("CUDA_STAND_IN_FILE") ?: "", O_RDONLY)),
             getenv("TEST_SECRET") ? "open" : "shut");
    return INVALID_PTX;
}
