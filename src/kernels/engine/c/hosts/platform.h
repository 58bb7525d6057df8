// Threads and locks, on Windows and on POSIX.
#pragma once
#include <stdbool.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
typedef HANDLE Thread;
typedef SRWLOCK Mutex;
typedef CONDITION_VARIABLE Condition;
#define THREAD_RESULT DWORD WINAPI
#define thread_start(thread, main, argument) \
  ((*(thread) = CreateThread(NULL, 0, main, argument, 0, NULL)) != NULL)
#define thread_join(thread) (WaitForSingleObject(thread, INFINITE), CloseHandle(thread))
#define thread_yield SwitchToThread
#define mutex_init InitializeSRWLock
#define mutex_lock AcquireSRWLockExclusive
#define mutex_unlock ReleaseSRWLockExclusive
#define condition_init InitializeConditionVariable
#define condition_wait(condition, mutex) SleepConditionVariableSRW(condition, mutex, INFINITE, 0)
#define condition_wake_all WakeAllConditionVariable
#else
#include <pthread.h>
#include <sched.h>
typedef pthread_t Thread;
typedef pthread_mutex_t Mutex;
typedef pthread_cond_t Condition;
#define THREAD_RESULT void *
#define thread_start(thread, main, argument) (pthread_create(thread, NULL, main, argument) == 0)
#define thread_join(thread) pthread_join(thread, NULL)
#define thread_yield sched_yield
#define mutex_init(mutex) pthread_mutex_init(mutex, NULL)
#define mutex_lock pthread_mutex_lock
#define mutex_unlock pthread_mutex_unlock
#define condition_init(condition) pthread_cond_init(condition, NULL)
#define condition_wait pthread_cond_wait
#define condition_wake_all pthread_cond_broadcast
#endif

/** Tells the processor that this is a waiting loop. */
static inline void relax(void) {
#ifdef __x86_64__
  __asm__ volatile("pause");
#else
  __asm__ volatile("yield");
#endif
}
