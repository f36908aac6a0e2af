#include "worker/target/gpu/adopt.h"
void gpu_define_builtins(const struct gpu_dialect *dialect, LLVMModuleRef module) {
    (void)dialect;
    (void)module;
}
void gpu_define_library(const struct gpu_dialect *dialect, LLVMModuleRef module) {
    (void)dialect;
    (void)module;
}
