#include "native.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "platform.h"

#ifdef __x86_64__
#include <cpuid.h>
int run_avx512(int, Call *), run_avx2(int, Call *);

int list_instruction_sets(InstructionSet sets[2]) {
  unsigned a, b, c, d, saved, count = 0;
  const unsigned basics = bit_OSXSAVE | bit_AVX | bit_FMA,
                 wide = bit_AVX512F | bit_AVX512DQ | bit_AVX512VL;
  if (!__get_cpuid(1, &a, &b, &c, &d) || (c & basics) != basics) return 0;
  // The registers that the operating system saves.
  __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_AVX2) || (saved & 6) != 6) return 0;
  if ((b & wide) == wide && (saved & 0xe0) == 0xe0)
    sets[count++] = (InstructionSet){"AVX-512", run_avx512};
  sets[count++] = (InstructionSet){"AVX2", run_avx2};
  return count;
}
#else
int run_neon(int, Call *);

int list_instruction_sets(InstructionSet sets[2]) {
  sets[0] = (InstructionSet){"NEON", run_neon};
  return 1;
}
#endif

enum { CACHE_LINE = 64, MAX_BLOCKS = 16 };
/**
 * A waiting thread spins, then offers its core to others, then sleeps. It stays awake between the
 * calls of a training step, because a thread that is woken is often queued on its waker's core.
 */
enum { SPIN_NANOSECONDS = 50000, AWAKE_NANOSECONDS = 2000000 };
/** Scratch memory is kept for the next call, up to this many bytes a block. */
#ifndef KEPT_BYTES
#define KEPT_BYTES (1 << 24)
#endif

/** A thread starts on its own range of tasks, whose data it is likely to have in cache. */
typedef struct {
  Host *host;
  Thread thread;
  _Atomic idx next;
  idx end;
  char keep_apart[2 * CACHE_LINE];
} Worker;

struct Host {
  /** Both count the calling thread, which is worker 0. */
  int threads, started;
  Worker workers[MAX_THREADS];
  Task *task;
  const void *job;
  /** Jobs so far. A thread may join the current one while it is open. */
  atomic_uint jobs;
  atomic_bool open, stopping;
  atomic_uint busy, sleeping;
  Mutex mutex;
  Condition changed;
  Buffer blocks[MAX_BLOCKS];
  int used_blocks;
};

static uint64_t nanoseconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return now.tv_sec * 1000000000ull + now.tv_nsec;
}

/** Waits until whether `*value == other` is as `equal` says. Whoever changes it calls `wake`. */
static void wait_until(Host *host, atomic_uint *value, bool equal, unsigned other) {
  for (uint64_t start = nanoseconds(), time = 0; time < AWAKE_NANOSECONDS;
       time = nanoseconds() - start) {
    if ((*value == other) == equal) return;
    if (time < SPIN_NANOSECONDS) relax();
    else thread_yield();
  }
  mutex_lock(&host->mutex);
  host->sleeping++;
  while ((*value == other) != equal) condition_wait(&host->changed, &host->mutex);
  host->sleeping--;
  mutex_unlock(&host->mutex);
}

static void wake(Host *host) {
  if (host->sleeping == 0) return;
  mutex_lock(&host->mutex);
  mutex_unlock(&host->mutex);
  condition_wake_all(&host->changed);
}

/** Runs a thread's own tasks, then any that the others have not reached. */
static void take_tasks(Host *host, int thread) {
  for (int i = 0; i < host->threads; i++) {
    Worker *owner = host->workers + (thread + i) % host->threads;
    for (idx task; (task = owner->next++) < owner->end;) host->task(host->job, task, thread);
  }
}

static THREAD_RESULT work(void *argument) {
  Worker *worker = argument;
  Host *host = worker->host;
  for (unsigned seen = 0;;) {
    wait_until(host, &host->jobs, false, seen);
    seen = host->jobs;
    if (host->stopping) return 0;
    host->busy++;
    if (host->open) take_tasks(host, (int)(worker - host->workers));
    if (--host->busy == 0 && !host->open) wake(host);
  }
}

void host_run(Call *call, Task *task, const void *job, idx count) {
  Host *host = call->host;
  // The tasks of a thread that cannot start are taken by the others.
  while (host->started < host->threads) {
    Worker *worker = host->workers + host->started;
    worker->host = host;
    if (!thread_start(&worker->thread, work, worker)) break;
    host->started++;
  }
  for (int i = 0; i < host->threads; i++) {
    host->workers[i].next = count * i / host->threads;
    host->workers[i].end = count * (i + 1) / host->threads;
  }
  host->task = task, host->job = job;
  host->open = true;
  host->jobs++;
  wake(host);
  take_tasks(host, 0);
  // A thread that is slow to wake finds the job closed, so nothing waits for it.
  host->open = false;
  wait_until(host, &host->busy, true, 0);
}

void *host_allocate(Call *call, size_t bytes) {
  Host *host = call->host;
  if (host->used_blocks == MAX_BLOCKS) return NULL;
  Buffer *block = host->blocks + host->used_blocks++;
  if (block->bytes < bytes) {
    free(block->data);
    block->data = malloc(bytes + CACHE_LINE - 1);
    block->bytes = block->data ? bytes : 0;
  }
  return (void *)round_up((idx)block->data, CACHE_LINE);
}

static void free_blocks(Host *host, size_t kept_bytes) {
  for (Buffer *block = host->blocks; block < host->blocks + MAX_BLOCKS; block++) {
    if (block->bytes <= kept_bytes) continue;
    free(block->data);
    *block = (Buffer){NULL, 0};
  }
  host->used_blocks = 0;
}

int host_call(Host *host, InstructionSet set, int kernel, Call call) {
  call.host = host, call.threads = host->threads;
  const int status = set.run(kernel, &call);
  free_blocks(host, KEPT_BYTES);
  return status;
}

Host *host_create(int threads) {
  Host *host = calloc(1, sizeof(Host));
  if (!host) return NULL;
  host->threads = (int)most(1, least(threads, MAX_THREADS)), host->started = 1;
  mutex_init(&host->mutex);
  condition_init(&host->changed);
  return host;
}

void host_destroy(Host *host) {
  host->stopping = true;
  host->jobs++;
  wake(host);
  for (int i = 1; i < host->started; i++) thread_join(host->workers[i].thread);
  free_blocks(host, 0);
  free(host);
}
