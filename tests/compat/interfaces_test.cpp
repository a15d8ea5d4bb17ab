#include "compat/stand_ins.h"

namespace fulcrum::testing {
namespace {

TEST(UserLibrary, RegionsAndAnnotationsReachATrace) {
    for (const char* tool : {"rocprof-sys", "omnitrace"}) {
        const Path program =
            annotated(tool, tool[0] == 'o' ? Words{"clang++", "-O0", "-g"} : Words{"g++", "-O2", "-g"});
        const Traced run = trace({}, {program, "rounds", "1"},
                                 {"env", "LD_LIBRARY_PATH=" + (compat_prefix() / "lib").string(), fulcrum_path()});
        EXPECT_EQ(run.status, 3);
        EXPECT_EQ(run.region("inner")["calls"], 1);
        EXPECT_EQ(run.region("step").text("slowest/0/annotations/round"), "0");
        EXPECT_EQ(run.region("step")["slowest/0/annotations/ratio"], 0.5);
        EXPECT_EQ(run.region("step").text("slowest/0/annotations/kind"), "warm");
        EXPECT_FALSE(run.has_region("unseen"));
    }
}

TEST(UserLibrary, TableAndStatusesAreThoseOfTheOriginal) {
    const Job job;
    const std::string rest = "intersect 1 0 1\nrestored 1: the callback failed\n";
    EXPECT_EQ(job.run({"OMNITRACE_ENABLED=no", "omnitrace-run", "--", annotated("omnitrace"), "table"}).out,
              "first 2\nmode 3\nunion 4 0 1\n" + rest);
    EXPECT_EQ(job.run({"omnitrace-run", "--", annotated("omnitrace"), "table"}).out,
              "first 0\nmode 3\nunion 4 0 0\n" + rest);
}

TEST(UserLibrary, HeadersAreStrictC) {
    write_file(scratch() / "strict.c",
               "#include <coz.h>\n#include <rocprofiler-systems/causal_api.h>\n#define OMNITRACE_CAUSAL_ENABLED "
               "0\n#include <omnitrace/causal.h>\n"
               "int main(void) { COZ_BEGIN(\"a\"); COZ_END(\"a\"); COZ_PROGRESS; OMNITRACE_CAUSAL_PROGRESS return "
               "rocprofsys_causal_begin(\"a\"); }\n");
    for (const char* compiler : {"gcc", "clang"}) {
        must({compiler, "-std=c89", "-pedantic", "-Wall", "-Wextra", "-Werror", "strict.c", "-o", "strict", "-I",
              compat_prefix() / "include", "-L", compat_prefix() / "lib", "-lrocprof-sys-causal-api"});
        EXPECT_EQ(Job().run({"rocprof-sys-causal", "--", scratch() / "strict"}).status, 0);
    }
}

TEST(UserLibrary, CMakePackagesAreFound) {
    const Job job;
    job.run({"true"});
    write_file(
        job.folder / "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(app CXX)\nfind_package(rocprofiler-systems 1.0 REQUIRED "
        "COMPONENTS user)\n"
        "find_package(omnitrace REQUIRED COMPONENTS user)\nfind_package(coz-profiler REQUIRED)\nadd_executable(app " +
            source_path("annotated.cpp").string() +
            ")\ntarget_link_libraries(app rocprofiler-systems::rocprofiler-systems omnitrace::omnitrace-user-library "
            "coz::coz)\n");
    must({"cmake", "-S", job.folder, "-B", job.folder, "-DCMAKE_PREFIX_PATH=" + compat_prefix().string()});
    must({"cmake", "--build", job.folder});
    EXPECT_EQ(job.run({"./app", "rounds", "1"}).out, "done\n");
}

TEST(PythonPackage, MarksChooseWhatIsTraced) {
    for (const bool only_marked : {true, false}) {
        const Job job;
        const std::string packages = "PYTHONPATH=" + (compat_prefix() / "lib/python/site-packages").string();
        const Result result = job.run(
            (only_marked ? Words{packages, "python3", "-m", "rocprofsys", "-b"} : Words{"rocprof-sys-python", "--"}) +
            Words{source_path("annotated.py"), "a b"});
        EXPECT_EQ(result.out, "['a b']\n") << result.err;
        EXPECT_EQ(result.status, 4);
        const TraceReport traced = trace_report({job.file("rocprofsys-annotated-output/.*fulcrum")});
        EXPECT_EQ(traced.function("inside")["calls"], 2);
        EXPECT_EQ(traced.has_function("outside"), !only_marked);
        EXPECT_FALSE(traced.has_function("hidden"));
        EXPECT_EQ(traced.function("marked")["calls"], 2);
        EXPECT_GE(traced.function("marked")["self_seconds"], 0.1) << "the time of what is hidden is its caller's";
        EXPECT_EQ(traced.region("part")["calls"], 2);
        EXPECT_EQ(
            count_of(job.run({packages, "python3", source_path("annotated.py")}).err, "records nothing by itself"), 1);
    }
}

}  // namespace
}  // namespace fulcrum::testing
