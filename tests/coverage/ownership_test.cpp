// Every mode takes in the user's own libraries, and leaves out the language's library and the interpreter.
#include "support/covering.h"
#include "support/expect.h"

namespace fulcrum::testing {
namespace {

TEST(Ownership, LibraryWithoutDebugInfoIsTheUsers) {
    const Path library =
        build_text("libown.so.c", "int used(int x) { return x * x + 3; }\nint unused(int x) { return x / 7; }\n",
                   {"gcc", "-O2", "-shared", "-fPIC"});
    const Path program = build_text("app.c", "int used(int);\nint main(int n, char** v) { return used(n) - 4; }\n",
                                    {"gcc", "-O2"}, {library});
    const Covered covered = cover({}, {program});
    EXPECT_EQ(covered.calls("used"), 1);
    EXPECT_EQ(covered.calls("unused"), 0);
    EXPECT_EQ(run({fulcrum_path(), "report", covered.recording, "--fail-under", "80"}).status, 1);
    EXPECT_EQ(trace({}, {program}).function("used")["calls"], 1);
}

TEST(Ownership, RustsCollectionsAreTheLanguages) {
    const Path program = build_text("counts.rs", R"(fn main() {
    let mut seen = std::collections::HashMap::new();
    for i in 0..100 { *seen.entry(i % 7).or_insert(0) += 1; }
    println!("{}", seen.len());
})",
                                    {"rustc", "-g"});
    const Covered covered = cover({}, {program});
    ASSERT_FALSE(covered.lines.empty());
    for (const auto& [place, count] : covered.lines) ASSERT_TRUE(place.first.ends_with("counts.rs")) << place.first;
}

TEST(Ownership, CopiedInterpreterIsStillTheInterpreter) {
    const Path copy = fresh_path("venv") / "bin/python";
    std::filesystem::create_directories(copy.parent_path());
    std::filesystem::copy_file("/usr/bin/python3", copy);
    const Traced run = trace({}, {copy, "-S", "-c", "def own(): pass\nown()"});
    EXPECT_EQ(run.function("own")["calls"], 1);
    EXPECT_FALSE(run.has_function("Py_BytesMain"));
}

TEST(Coverage, WhatTheLoaderRunsIsNotCalledMissed) {
    const Path program = build_text("chooses.c",
                                    "static int quick(void) { return 0; }\nstatic int slow(void) { return 1; }\n"
                                    "static int is_able(void) { return 1; }\n"
                                    "static void* choose(void) { return is_able() ? quick : slow; }\n"
                                    "int work(void) __attribute__((ifunc(\"choose\")));\n"
                                    "int main(void) { return work(); }\n",
                                    {"gcc", "-g"});
    const Covered run = cover({}, {program});
    EXPECT_TRUE(run.ran("quick"));
    EXPECT_FALSE(run.ran("slow"));
    for (const char* name : {"choose", "is_able"}) {
        EXPECT_EQ(run.calls(name), std::nullopt) << name;
        EXPECT_TRUE(mentions(run.warnings, name));
    }
}

}  // namespace
}  // namespace fulcrum::testing
