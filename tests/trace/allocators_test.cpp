// Memory that is taken or given back by other routes than libc's malloc and free.
#include "reading/recordings.h"

namespace fulcrum::testing {
namespace {

TEST(Allocators, NewIsSeenWhoeverServesIt) {
    const Path program = build_text("news.cpp", R"(struct alignas(64) Wide { char bytes[640]; };
void* volatile kept;
void frees() { for (int i = 0; i < 50; ++i) delete static_cast<Wide*>(kept = new Wide); }
void leaks() { kept = new char[777]; }
int main() { frees(), leaks(); })",
                                    {"g++", "-g"});
    for (const std::string allocator : {"", "libjemalloc.so.2", "libtcmalloc_minimal.so.4"}) {
        SCOPED_TRACE(allocator);
        const Traced run = trace({"--memory"}, {"env", "LD_PRELOAD=" + allocator, program});
        ASSERT_FALSE(mentions(run.err, "cannot be preloaded"));
        const Fields frees = run.find("memory/sites", "function", "frees");
        EXPECT_EQ(frees["allocations"], 50);
        EXPECT_EQ(frees["leaked_bytes"], 0);
        EXPECT_EQ(run.find("memory/sites", "function", "leaks")["leaked_bytes"], 777);
    }
}

TEST(Allocators, BlockThatADeeplyBoundLibraryFreesIsNoLeak) {
    const Path library = build_text("sink.c", "#include <stdlib.h>\nvoid drop(void* block) { free(block); }\n",
                                    {"gcc", "-shared", "-fPIC"});
    const Path program = build_text("source.c", R"(#include <dlfcn.h>
#include <stdlib.h>
void* makes(void) { return malloc(900); }
int main(int n, char** v) { ((void (*)(void*))dlsym(dlopen(v[1], RTLD_NOW | RTLD_DEEPBIND), "drop"))(makes()); })",
                                    {"gcc", "-g"});
    const Fields site = trace({"--memory"}, {program, library}).find("memory/sites", "function", "makes");
    EXPECT_EQ(site["bytes"], 900);
    EXPECT_EQ(site["leaked_bytes"], 0);
}

TEST(Allocators, AllocationsReachTheExports) {
    const Path recording = trace({"--memory"}, {build("resources.cpp"), "memory"}).recording;
    EXPECT_EQ(query(exported(recording, "sqlite"),
                    "SELECT function, is_release, count(*), sum(bytes) FROM allocations "
                    "WHERE function IN ('leaks', 'churns') GROUP BY 1, 2"),
              "churns|0|500|50000\nchurns|1|500|50000\nleaks|0|7|7000\n");
    const Path profile = exported(recording, "pprof");
    const auto top = [&](const std::string& index, const std::string& function) {
        return must(
            {"go", "tool", "pprof", "-top", "-unit=B", "-sample_index=" + index, "-focus=" + function, profile});
    };
    EXPECT_TRUE(mentions(top("inuse_space", "^leaks$"), "accounting for 7000B"));
    EXPECT_TRUE(mentions(top("alloc_space", "^churns$"), "accounting for 50000B"));
    EXPECT_TRUE(mentions(contents(exported(recording, "perfetto")), "allocated bytes"));
}

}  // namespace
}  // namespace fulcrum::testing
