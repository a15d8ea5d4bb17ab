// A user's own LD_PRELOAD library. It works before main, and wraps a function that fulcrum wraps too.
#include <dlfcn.h>
#include <pthread.h>

#include "work.h"

[[gnu::constructor]] static void preload_start_up() { WORK_FOR(0.1); }

extern "C" int wrapped_create(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*) asm("pthread_create");

int wrapped_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*), void* argument) {
    std::puts("the preload saw a thread");
    return reinterpret_cast<decltype(&wrapped_create)>(dlsym(RTLD_NEXT, "pthread_create"))(thread, attributes, routine,
                                                                                           argument);
}
