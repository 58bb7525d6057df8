// The WebAssembly host: one thread, in the memory of tf.js's wasm backend. That memory is not ours,
// so the module has no static data, and JavaScript lends it a stack and scratch memory.
#define ENTRY run_kernel
#include "../kernels.c"

__attribute__((import_module("env"), import_name("allocate"))) void *allocate(size_t bytes);

void *host_allocate(Call *call, size_t bytes) { return allocate(bytes); }

void host_run(Call *call, Task *task, const void *job, idx count) {
  for (idx i = 0; i < count; i++) task(job, i, 0);
}

__attribute__((export_name("run"))) int run(int kernel, const double *numbers, int number_count,
                                            const Buffer *buffers, int buffer_count) {
  Call call = {numbers, buffers, number_count, buffer_count, .threads = 1};
  return run_kernel(kernel, &call);
}
