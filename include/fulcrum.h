/* Progress points for `fulcrum causal`, for C and C++. There is nothing to link, and outside the profiler a point costs
 * one predictable branch.
 *
 *     FULCRUM_PROGRESS;                    named after its file and line
 *     FULCRUM_PROGRESS_NAMED("request");   points with the same name are one point, also across processes
 *
 * Put one where the program finishes a unit of work. A point's name is read at its first visit.
 * Define FULCRUM_DISABLE to compile the points out.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef FULCRUM_H
#define FULCRUM_H

#define FULCRUM_TEXT_(value) #value
#define FULCRUM_TEXT_OF_(value) FULCRUM_TEXT_(value)
#define FULCRUM_PROGRESS FULCRUM_PROGRESS_NAMED(__FILE__ ":" FULCRUM_TEXT_OF_(__LINE__))

#if defined(FULCRUM_DISABLE) || !defined(__linux__) || !defined(__GNUC__)

#define FULCRUM_PROGRESS_NAMED(name) ((void)sizeof(name))

#else

/* Like a system header, this must not trip the warnings that its users turn on. */
#pragma GCC system_header

#define FULCRUM_PROGRESS_NAMED(name)                                              \
    do {                                                                          \
        static struct fulcrum_site_ fulcrum_this_site_;                           \
        if (__atomic_load_n(&fulcrum_this_site_.unused, __ATOMIC_RELAXED) == 0) { \
            fulcrum_visit_(&fulcrum_this_site_, (name));                          \
        }                                                                         \
    } while (0)

#ifdef __cplusplus
extern "C" {
#endif

/* Weak, so that a static program, or one on a libc that keeps these in libdl, still links. */
extern void* fulcrum_dlsym_(void*, const char*) __asm__("dlsym") __attribute__((weak));
extern char* fulcrum_dlerror_(void) __asm__("dlerror") __attribute__((weak));

struct fulcrum_site_ {
    int unused; /* Set once it is known that no profiler wants this point. */
    void* point;
    void* visit;
};

static __inline__ __attribute__((unused)) void fulcrum_visit_(struct fulcrum_site_* site, const char* name) {
    void* point = __atomic_load_n(&site->point, __ATOMIC_ACQUIRE);
    if (!point) {
        void* find = fulcrum_dlsym_ ? fulcrum_dlsym_(0, "fulcrum_progress_point_v1") : 0;
        if (!find && fulcrum_dlerror_) fulcrum_dlerror_();
        if (find) point = (__extension__(void* (*)(const char*)) find)(name);
        if (!point) {
            __atomic_store_n(&site->unused, 1, __ATOMIC_RELAXED);
            return;
        }
        __atomic_store_n(&site->visit, fulcrum_dlsym_(0, "fulcrum_progress_visit_v1"), __ATOMIC_RELAXED);
        __atomic_store_n(&site->point, point, __ATOMIC_RELEASE);
    }
    (__extension__(void (*)(void*)) __atomic_load_n(&site->visit, __ATOMIC_RELAXED))(point);
}

#ifdef __cplusplus
}
#endif

#endif
#endif
