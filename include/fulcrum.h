/* Marks for fulcrum, for C and C++. There is nothing to link, and outside the profiler a mark costs one predictable
 * branch. Define FULCRUM_DISABLE to compile them out; their arguments are then not evaluated.
 *
 * For `fulcrum causal`, where the program finishes a unit of work. A point's name is read at its first visit.
 *
 *     FULCRUM_PROGRESS;                      named after its file and line
 *     FULCRUM_PROGRESS_NAMED("request");     points with the same name are one point, also across processes
 *
 * For latency, around a request. It may end in another thread or process. With an id there are percentiles too.
 *
 *     FULCRUM_BEGIN("request");              FULCRUM_BEGIN_ID("request", id);
 *     FULCRUM_END("request");                FULCRUM_END_ID("request", id);
 *
 * For `fulcrum trace`, and regions for `fulcrum causal --region`. Names and text are copied at once, up to 1024 bytes.
 *
 *     FULCRUM_PUSH("parse");                 begins a region of this thread
 *     FULCRUM_POP("parse");                  ends it
 *     FULCRUM_REGION("parse");               C++: both, for the rest of the scope
 *     FULCRUM_ANNOTATE_INT("id", 7);         a value for the innermost region; also _REAL and _TEXT
 *     FULCRUM_COUNTER("queue", 12);          the value that something has now
 *     FULCRUM_MARK("warm");                  a moment
 *     FULCRUM_STOP(); FULCRUM_START();       leave the time between out, for the whole process
 *     FULCRUM_STOP_THREAD(); FULCRUM_START_THREAD();
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef FULCRUM_H
#define FULCRUM_H

#define FULCRUM_TEXT_(value) #value
#define FULCRUM_TEXT_OF_(value) FULCRUM_TEXT_(value)
#define FULCRUM_PROGRESS FULCRUM_PROGRESS_NAMED(__FILE__ ":" FULCRUM_TEXT_OF_(__LINE__))
#define FULCRUM_PROGRESS_NAMED(name) FULCRUM_POINT_(name, -1, 0, 0)
#define FULCRUM_BEGIN(name) FULCRUM_POINT_(name, 0, 0, 0)
#define FULCRUM_END(name) FULCRUM_POINT_(name, 1, 0, 0)
#define FULCRUM_BEGIN_ID(name, id) FULCRUM_POINT_(name, 0, 1, id)
#define FULCRUM_END_ID(name, id) FULCRUM_POINT_(name, 1, 1, id)

#define FULCRUM_PUSH(name) FULCRUM_NOTE_(0, name, "")
#define FULCRUM_POP(name) FULCRUM_NOTE_(1, name, "")
#define FULCRUM_ANNOTATE_INT(name, value) FULCRUM_NUMBER_(2, name, __INT64_TYPE__, value)
#define FULCRUM_ANNOTATE_REAL(name, value) FULCRUM_NUMBER_(3, name, double, value)
#define FULCRUM_ANNOTATE_TEXT(name, value) FULCRUM_NOTE_(4, name, value)
#define FULCRUM_COUNTER(name, value) FULCRUM_NUMBER_(5, name, double, value)
#define FULCRUM_MARK(name) FULCRUM_NOTE_(6, name, "")
#define FULCRUM_START() FULCRUM_NOTE_(7, "", "")
#define FULCRUM_STOP() FULCRUM_NOTE_(8, "", "")
#define FULCRUM_START_THREAD() FULCRUM_NOTE_(9, "", "")
#define FULCRUM_STOP_THREAD() FULCRUM_NOTE_(10, "", "")

#if defined(FULCRUM_DISABLE) || !defined(__linux__) || !defined(__GNUC__)

#define FULCRUM_POINT_(name, ends, has_id, id) ((void)sizeof(name), (void)sizeof(id))
#define FULCRUM_NOTE_(kind, name, text) ((void)sizeof(name), (void)sizeof(text))
#define FULCRUM_NUMBER_(kind, name, type, value) ((void)sizeof(name), (void)sizeof(value))
#define FULCRUM_REGION(name) ((void)sizeof(name))

#else

/* Like a system header, this must not trip the warnings that its users turn on. */
#pragma GCC system_header

/* `ends` is negative for a plain visit. */
#define FULCRUM_POINT_(name, ends, has_id, id)                                                \
    do {                                                                                      \
        static struct fulcrum_site_ fulcrum_this_site_;                                       \
        if (__atomic_load_n(&fulcrum_this_site_.unused, __ATOMIC_RELAXED) == 0) {             \
            fulcrum_visit_(&fulcrum_this_site_, (name), ends, has_id, (__UINT64_TYPE__)(id)); \
        }                                                                                     \
    } while (0)

#define FULCRUM_NOTE_(kind, name, text) fulcrum_note_text_((kind), (name), (text))
#define FULCRUM_NUMBER_(kind, name, type, value)         \
    do {                                                 \
        const type fulcrum_number_ = (type)(value);      \
        fulcrum_note_((kind), (name), &fulcrum_number_); \
    } while (0)

/* Inlined even at -O0, so that a trace shows no function of this header. */
#define FULCRUM_INLINE_ __inline__ __attribute__((always_inline, unused))

#ifdef __cplusplus
extern "C" {
#endif

/* Weak, so that a static program, or one on a libc that keeps these in libdl, still links. */
extern void* fulcrum_dlsym_(void*, const char*) __asm__("dlsym") __attribute__((weak));
extern char* fulcrum_dlerror_(void) __asm__("dlerror") __attribute__((weak));

static FULCRUM_INLINE_ void* fulcrum_look_up_(const char* symbol) {
    void* found = fulcrum_dlsym_ ? fulcrum_dlsym_(0, symbol) : 0;
    if (!found && fulcrum_dlerror_) fulcrum_dlerror_();
    return found;
}

/* On attaching, fulcrum finds the variables by their name, and clears the first two fields. */
struct fulcrum_site_ {
    int unused; /* Set once it is known that no profiler wants this point. */
    void* point;
    void* visit;
};

static __inline__ __attribute__((unused)) void fulcrum_visit_(struct fulcrum_site_* site, const char* name, int ends,
                                                              int has_id, __UINT64_TYPE__ id) {
    void* visit;
    void* point = __atomic_load_n(&site->point, __ATOMIC_ACQUIRE);
    if (!point) {
        void* find = fulcrum_look_up_("fulcrum_progress_point_v1");
        visit = fulcrum_look_up_(ends < 0 ? "fulcrum_progress_visit_v1" : "fulcrum_progress_request_v1");
        if (find && visit) point = (__extension__(void* (*)(const char*)) find)(name);
        if (!point) {
            __atomic_store_n(&site->unused, 1, __ATOMIC_RELAXED);
            return;
        }
        __atomic_store_n(&site->visit, visit, __ATOMIC_RELAXED);
        __atomic_store_n(&site->point, point, __ATOMIC_RELEASE);
    }
    visit = __atomic_load_n(&site->visit, __ATOMIC_RELAXED);
    if (ends < 0) {
        (__extension__(void (*)(void*)) visit)(point);
    } else {
        (__extension__(void (*)(void*, int, const __UINT64_TYPE__*)) visit)(point, ends, has_id ? &id : 0);
    }
}

static FULCRUM_INLINE_ void fulcrum_note_(int kind, const char* name, const void* value) {
    static struct fulcrum_site_ fulcrum_this_site_;
    void* note;
    if (__atomic_load_n(&fulcrum_this_site_.unused, __ATOMIC_RELAXED)) return;
    note = __atomic_load_n(&fulcrum_this_site_.point, __ATOMIC_RELAXED);
    if (!note) {
        void* find = fulcrum_look_up_("fulcrum_trace_notes_v1");
        if (find) note = (__extension__(void* (*)(void)) find)();
        __atomic_store_n(&fulcrum_this_site_.point, note, __ATOMIC_RELAXED);
        __atomic_store_n(&fulcrum_this_site_.unused, !note, __ATOMIC_RELAXED);
    }
    if (note) (__extension__(void (*)(int, const char*, const void*)) note)(kind, name, value);
}

static FULCRUM_INLINE_ void fulcrum_note_text_(int kind, const char* name, const char* text) {
    fulcrum_note_(kind, name, kind == 4 ? text : 0);
}

#ifdef __cplusplus
}

#define FULCRUM_JOIN_(left, right) left##right
#define FULCRUM_JOINED_(left, right) FULCRUM_JOIN_(left, right)
#define FULCRUM_REGION(name) const fulcrum_region_ FULCRUM_JOINED_(fulcrum_this_region_, __COUNTER__)((name))

namespace {

/* It keeps no name, which may not outlive it. A pop with none ends the innermost region that has a guard. */
class fulcrum_region_ {
public:
    FULCRUM_INLINE_ explicit fulcrum_region_(const char* name) { fulcrum_note_(11, name, 0); }
    FULCRUM_INLINE_ ~fulcrum_region_() { fulcrum_note_(12, 0, 0); }

private:
    fulcrum_region_(const fulcrum_region_&);
    void operator=(const fulcrum_region_&);
};

} /* namespace */
#endif

#endif
#endif
