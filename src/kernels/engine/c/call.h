// One call of a kernel, as its host (WebAssembly or the Node addon) hands it over.
//
// A kernel takes its numbers and buffers in order through the functions below, which check each
// buffer's length against the sizes. It then returns at once if `call->status` is set, so nothing
// is read or written for a call whose arguments do not fit.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
/** For short loops over arrays that must stay in registers. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 24")
#endif

/** A size, or a position in an array. */
typedef ptrdiff_t idx;

/** An optional buffer that is left out has no bytes. */
typedef struct {
  void *data;
  size_t bytes;
} Buffer;

enum { DONE, BAD_ARGUMENTS, OUT_OF_MEMORY };

typedef struct {
  const double *numbers;
  const Buffer *buffers;
  int numbers_left, buffers_left;
  int threads;
  int status;
  void *host;
} Call;

/** One part of a kernel's work. `thread` only selects scratch memory. */
typedef void Task(const void *job, idx task, int thread);

/** Memory on a cache line that lasts until the call ends, or NULL. */
void *host_allocate(Call *call, size_t bytes);
/** Runs tasks 0 … count − 1 in any order, and returns when all have finished. */
void host_run(Call *call, Task *task, const void *job, idx count);

/** No buffer is longer, so a position fits in 32 bits even after two are added. */
#define MAX_FLOATS (1 << 29)
/** With less work than this, counted in passes over one float, other threads gain nothing. */
#ifndef THREADED_WORK
#define THREADED_WORK 1e5
#endif

INLINE idx least(idx a, idx b) { return a < b ? a : b; }
INLINE idx most(idx a, idx b) { return a > b ? a : b; }
INLINE idx divide_up(idx a, idx b) { return (a + b - 1) / b; }
INLINE idx round_up(idx a, idx b) { return divide_up(a, b) * b; }

static inline bool require(Call *call, bool condition) {
  if (!condition && call->status == DONE) call->status = BAD_ARGUMENTS;
  return condition;
}

static inline double take_number(Call *call) {
  return require(call, call->numbers_left-- > 0) ? *call->numbers++ : 0;
}

static inline idx take_integer(Call *call, idx low, idx high) {
  double value = take_number(call);
  return require(call, value >= low && value <= high && value == (idx)value) ? (idx)value : low;
}

static inline idx take_size(Call *call) { return take_integer(call, 1, MAX_FLOATS); }
static inline bool take_flag(Call *call) { return take_integer(call, 0, 1); }

/** The next buffer, which holds exactly `count` floats or nothing. A double cannot overflow. */
static inline void *take_optional(Call *call, double count) {
  if (!require(call, call->buffers_left-- > 0)) return NULL;
  Buffer buffer = *call->buffers++;
  if (buffer.bytes == 0) return NULL;
  return require(call, count <= MAX_FLOATS && buffer.bytes == 4 * count) ? buffer.data : NULL;
}

static inline void *take_buffer(Call *call, double count) {
  void *data = take_optional(call, count);
  require(call, data);
  return data;
}

static inline void *allocate_shares(Call *call, double count, int shares) {
  if (call->status) return NULL;
  void *data = count < MAX_FLOATS ? host_allocate(call, 4 * (size_t)count * shares) : NULL;
  if (!data) call->status = OUT_OF_MEMORY;
  return data;
}

/** Uninitialized room for `count` floats or 32-bit integers. */
static inline void *scratch(Call *call, double count) { return allocate_shares(call, count, 1); }

/** Scratch memory of which each thread has its own share. */
typedef struct {
  float *data;
  idx step;
} PerThread;

static inline PerThread per_thread(Call *call, double count) {
  idx step = count < MAX_FLOATS ? round_up(most(count, 1), 16) : MAX_FLOATS;
  return (PerThread){allocate_shares(call, step, call->threads), step};
}

INLINE float *share_of(PerThread room, int thread) { return room.data + thread * room.step; }

/**
 * Runs a kernel's tasks, unless the call has failed. Work is cut into tasks by its sizes alone, and
 * their sums are added in order, so results do not depend on the number of threads.
 */
static inline void run_tasks(Call *call, Task *task, const void *job, idx count, double work) {
  if (call->status) return;
  if (call->threads > 1 && count > 1 && work >= THREADED_WORK) host_run(call, task, job, count);
  else
    for (idx i = 0; i < count; i++) task(job, i, 0);
}
