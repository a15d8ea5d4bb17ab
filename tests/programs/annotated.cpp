// Written against the headers of rocprof-sys or Omnitrace, and of Coz.
//
//   annotated rounds N | table
#ifdef USES_OMNITRACE
#include <omnitrace/causal.h>
#include <omnitrace/user.h>
#define API(name) omnitrace_##name
#define CONSTANT(name) OMNITRACE_##name
#else
#include <rocprofiler-systems/causal.h>
#include <rocprofiler-systems/user.h>
#define API(name) rocprofsys_##name
#define CONSTANT(name) ROCPROFSYS_##name
#endif
#include <coz.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

volatile double sink = 1;

int refuse(const char* /*name*/) { return 7; }

int accept(const char* /*name*/) { return 0; }

void use_table() {
    std::printf("first %d\n", API(user_push_region)("bound") + API(user_pop_region)("bound"));
    API(user_callbacks_t) own = CONSTANT(USER_CALLBACKS_INIT);
    API(user_callbacks_t) earlier = CONSTANT(USER_CALLBACKS_INIT);
    own.push_region = refuse;
    own.pop_region = accept;
    std::printf("mode %d\n", API(user_configure)(CONSTANT(USER_CONFIGURE_MODE_LAST), own, nullptr));
    API(user_configure)(CONSTANT(USER_UNION_CONFIG), own, &earlier);
    std::printf("union %d %d %d\n", API(user_push_region)("a"), API(user_pop_region)("a"), API(user_progress)("a"));
    own.push_region = accept;
    API(user_configure)(CONSTANT(USER_INTERSECT_CONFIG), own, nullptr);
    std::printf("intersect %d %d %d\n", API(user_push_region)("a"), API(user_pop_region)("a"), API(user_progress)("a"));
    API(user_configure)(CONSTANT(USER_REPLACE_CONFIG), earlier, nullptr);
    API(user_get_callbacks)(&own);
    std::printf("restored %d: %s\n", own.push_region == earlier.push_region ? 1 : 0,
                API(user_error_string)(CONSTANT(USER_ERROR_INTERNAL)));
}

}  // namespace

extern "C" [[gnu::noinline]] void heavy() {
    for (int i = 0; i < 300'000; ++i) sink = sink * 1.0000001;  // heavy line
}

extern "C" [[gnu::noinline]] void light() {
    for (int i = 0; i < 100'000; ++i) sink = sink * 1.0000001;
}

extern "C" [[gnu::noinline]] void never() { sink = 0; }

int main(int count, char** words) {
    if (count < 3) return use_table(), 0;
    if (count > 9) never();
    for (int round = 0; round < std::strtol(words[2], nullptr, 10); ++round) {
        float ratio = 0.5;
        std::string kind = "warm";
        std::array<API(annotation_t), 4> values = {{{"round", CONSTANT(INT32), &round},
                                                    {"ratio", CONSTANT(FP32), &ratio},
                                                    {"kind", CONSTANT(STRING), kind.data()},
                                                    {}}};
        API(user_push_annotated_region)("step", values.data(), values.size());
        CONSTANT(CAUSAL_BEGIN)("inner") heavy();
        CONSTANT(CAUSAL_END)("inner") light();
        API(user_pop_region)("step");
        CONSTANT(CAUSAL_PROGRESS_NAMED)("round") COZ_PRE_BLOCK;
        COZ_POST_BLOCK(0);
        COZ_CATCH_UP;
        COZ_PROGRESS_NAMED("coz round");
    }
    API(user_stop_trace)();
    API(user_push_region)("unseen");
    API(user_pop_region)("unseen");
    std::puts("done");
    return 3;
}
