// What the native hosts share: the choice of instruction set, a thread pool and scratch memory.
#pragma once
#include "../call.h"

enum { MAX_THREADS = 64, MAX_BUFFERS = 16 };

typedef struct {
  const char *name;
  int (*run)(int kernel, Call *call);
} InstructionSet;

/** Lists the builds of the kernels that this processor can run, fastest first, and counts them. */
int list_instruction_sets(InstructionSet sets[2]);

/** Serves one calling thread. Its own threads start when they are first needed. */
typedef struct Host Host;

Host *host_create(int threads);
/** Stops the threads and waits for them. */
void host_destroy(Host *host);
int host_call(Host *host, InstructionSet set, int kernel, Call call);
