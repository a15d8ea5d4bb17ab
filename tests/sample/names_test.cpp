#include "support/expect.h"

namespace fulcrum::testing {
namespace {

namespace fs = std::filesystem;

struct Stripped {
    Path program = fresh_path("stripped");
    Path debug_file = fresh_path("stripped.debug");
    std::string build_id;

    explicit Stripped(const std::string& id = "0123456789abcdef0123456789abcdef01234567") : build_id(id) {
        const Path whole =
            build("known_split.cpp", {"g++", "-O2", "-g", "-Wl,--build-id=" + (id.empty() ? "none" : "0x" + id)});
        must({"objcopy", "--only-keep-debug", whole, debug_file});
        must({"strip", "-o", program, whole});
    }

    Report sample(const Words& variables = {}) const {
        return profile({"sample"}, {program}, Words{"env"} + variables + Words{fulcrum_path()}).report;
    }
};

void place(const Path& file, const Path& where) {
    fs::create_directories(where.parent_path());
    fs::rename(file, where);
}

TEST(Names, StrippedProgramStillGroupsByFunction) {
    const Report report = Stripped().sample();
    EXPECT_TRUE(mentions(report.functions.at(0).name, "stripped+0x"));
    EXPECT_NEAR(report.functions.at(0).self, 0.3, 0.05);
    EXPECT_NEAR(report.functions.at(1).self, 0.2, 0.05);
    EXPECT_TRUE(mentions(report.warnings, "is stripped"));
}

TEST(Names, ProgramWithoutDebugInfoHasSymbolsAndAWarning) {
    const Report report = profile({"sample"}, {build("known_split.cpp", {"g++", "-O2"})}).report;
    EXPECT_EQ(report.functions.at(0).name, "shop::Till::count");
    EXPECT_TRUE(mentions(report.warnings, "Build it with -g"));
}

TEST(Names, DebugFileIsFoundByLink) {
    const Stripped stripped("");
    must({"objcopy", "--add-gnu-debuglink=" + stripped.debug_file.string(), stripped.program});
    EXPECT_GT(stripped.sample().function("shop::tidy").total, 0.05);

    write_file(stripped.debug_file, contents(stripped.debug_file) + "changed");
    EXPECT_FALSE(stripped.sample().has_function("shop::tidy")) << "the checksum no longer matches";
}

TEST(Names, DebugFileIsFoundByBuildId) {
    const Stripped stripped;
    const Path folder = fresh_path("debug");
    place(stripped.debug_file, folder / ".build-id/01" / (stripped.build_id.substr(2) + ".debug"));
    EXPECT_GT(stripped.sample({"FULCRUM_DEBUG_PATH=" + folder.string()}).function("shop::tidy").total, 0.05);
}

TEST(Names, DebugFileIsFetchedThroughDebuginfod) {
    const Stripped stripped;
    const Path server = fresh_path("server");
    place(stripped.debug_file, server / "buildid" / stripped.build_id / "debuginfo");
    const Report report = stripped.sample(
        {"DEBUGINFOD_URLS=file://" + server.string(), "DEBUGINFOD_CACHE_PATH=" + fresh_path("cache").string()});
    EXPECT_GT(report.function("shop::tidy").total, 0.05);
}

TEST(Names, MissingSplitFileIsNamed) {
    const Path program = build("known_split.cpp", {"g++", "-O2", "-g", "-gsplit-dwarf", "-DLOSES_ITS_DWO"});
    must({"find", program.parent_path(), "-name", "*.dwo", "-delete"});
    const Report report = profile({"sample"}, {program}).report;
    EXPECT_EQ(report.functions.at(0).name, "shop::Till::count");
    EXPECT_EQ(report.lines.at(0).line, line_marked("known_split.cpp", "counting"));
    EXPECT_TRUE(mentions(report.warnings, ".dwo is missing"));
}

TEST(Names, RecordingOutlivesTheProgram) {
    const Path copy = fresh_path("short-lived");
    fs::copy(build("known_split.cpp"), copy);
    const Path recording = profile({"sample"}, {copy}).recording;
    fs::remove(copy);
    const std::string text = must({fulcrum_path(), "report", recording});
    EXPECT_TRUE(mentions(text, "shop::Till::count"));
    EXPECT_TRUE(mentions(text, "WORK_FOR(0.3);"));
}

TEST(Names, LambdasAreToldApartAndThreadDestructorsAreSeen) {
    for (const char* compiler : {"g++", "clang++"}) {
        const Report report =
            profile({"sample"}, {build("hard_to_see.cpp", {compiler, "-O2", "-g"}), "lambdas"}).report;
        EXPECT_EQ(report.functions.at(0).line, line_marked("hard_to_see.cpp", "second lambda")) << compiler;
        EXPECT_NEAR(report.functions.at(0).self, 0.2, 0.04);
        EXPECT_NEAR(report.function("busy").total, 0.1, 0.03);
    }
}

TEST(Names, Rust) {
    for (const Words& flags : {Words{"-g"}, Words{"-Csymbol-mangling-version=v0"}}) {
        const Report report = profile({"sample"}, {build("names.rs", Words{"rustc", "-O"} + flags)}).report;
        const auto squeeze =
            std::ranges::find_if(report.functions, [](const Row& row) { return row.name.ends_with("::squeeze"); });
        ASSERT_NE(squeeze, report.functions.end());
        EXPECT_TRUE(mentions(squeeze->name, "names::orchard::Press"));
        EXPECT_GT(report.share_of_stacks(squeeze->name), 0.8);
    }
}

TEST(Names, Fortran) {
    for (const char* debug : {"-g", "-g0"}) {
        const Report report =
            profile({"sample"}, {build("names.f90", {"gfortran", "-O1", "-fno-inline", debug})}).report;
        EXPECT_GT(report.share_of_stacks("weather::advect"), 0.8) << debug;
    }
}

}  // namespace
}  // namespace fulcrum::testing
