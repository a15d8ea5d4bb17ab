// What linkers and debug options do to a binary must not move time to other code, or lose its source.
#include "support/expect.h"

namespace fulcrum::testing {
namespace {

const std::string spin = "for (volatile long i = 0; i < 60000000; i = i + 1) {}";

Report sampled(const Path& program) { return profile({"sample"}, {program}).report; }

TEST(Toolchains, DiscardedCodeHasNoLines) {
    // The lines of what is discarded start again from address 0, and reach past the code that is kept.
    std::string text = "volatile int v;\nvoid unused() {\n";
    for (int line = 3; line < 2000; ++line) text += "v = 1;\n";
    text += "}\nint main() { " + spin + " }\n";
    for (const char* level : {"-O0", "-O2"}) {
        const Report found =
            sampled(build_text("gc.c", text, {"gcc", "-g", level, "-ffunction-sections", "-Wl,--gc-sections"}));
        EXPECT_EQ(found.lines.at(0).line, 2001) << level;
        for (const Row& row : found.lines) EXPECT_TRUE(!row.file.ends_with("gc.c") || row.line == 2001) << row.line;
    }
}

TEST(Toolchains, FoldedFunctionHasAllOfItsNames) {
    const std::string twins = "__attribute__((noinline)) void alpha() { " + spin +
                              " }\n__attribute__((noinline)) void omega() { " + spin +
                              " }\nint main(int n, char** v) { n > 5 ? alpha() : omega(); }\n";
    for (const char* debug : {"-g", "-g0"}) {
        const Path program = build_text("twins.c", twins,
                                        {"gcc", "-O1", debug, "-ffunction-sections", "-fuse-ld=gold", "-Wl,--icf=all"});
        EXPECT_EQ(sampled(program).functions.at(0).name, "alpha | omega");
        EXPECT_TRUE(profile({"trace", "--function", "^omega$"}, {program}).report.has_function("alpha | omega"));
    }
}

TEST(Toolchains, SplitDebugInfoKeepsInlinedFunctions) {
    const std::string text =
        "static inline __attribute__((always_inline)) void inner() { " + spin + " }\nint main() { inner(); }\n";
    for (const auto& [compiler, packer] :
         {std::pair(Words{"g++", "-gdwarf-4"}, "dwp"), std::pair(Words{"clang++", "-gdwarf-5"}, "llvm-dwp")}) {
        const Path program = build_text("packed.cpp", text, compiler + Words{"-O2", "-gsplit-dwarf"});
        must({"sh", "-c", R"(cd "$1" && "$0" packed*.dwo -o packed.dwp && rm ./*.dwo)", packer, program.parent_path()});
        EXPECT_EQ(sampled(program).functions.at(0).name, "inner") << packer;
    }
    const Path object = build_text("single.cpp", text, {"clang++", "-O2", "-g", "-gsplit-dwarf=single", "-c"});
    must({"clang++", object, "-o", "linked"});
    EXPECT_EQ(sampled(scratch() / "linked").functions.at(0).name, "inner");
}

TEST(Toolchains, SourceIsFoundWhateverItsPath) {
    const Path mapped = fresh_path("mapped");
    const std::string text = "int main() { " + spin + " } /* shown */\n";
    for (const Path& program :
         {build_text("main.c", text, {"gcc", "-g", "-ffile-prefix-map=" + mapped.string() + "=."}, {}, mapped),
          build_text("main.c", text, {"gcc", "-g"}, {}, fresh_path("caf\xe9"))})
        EXPECT_TRUE(mentions(must({fulcrum_path(), "report", profile({"sample"}, {program}).recording}), "shown"));
}

TEST(Toolchains, ProgramsInputIsNotTakenForItsSource) {
    write_file(scratch() / "piped.c", "int main() { " + spin + " }\n");
    write_file(scratch() / "private", "a secret\n");
    for (const char* mode : {"sample", "coverage"}) {
        must({"sh", "-c", R"(gcc -g -xc /dev/stdin -o piped <piped.c && "$0" "$1" -o piped.fulcrum ./piped <private)",
              fulcrum_path(), mode});
        const std::string text = must({fulcrum_path(), "report", "piped.fulcrum"}) +
                                 run({fulcrum_path(), "report", "piped.fulcrum", "--annotate", "stdin"}).out;
        EXPECT_TRUE(mentions(text, "stdin"));
        EXPECT_FALSE(mentions(text, "secret"));
    }
}

TEST(Toolchains, NameThatDemanglesToMegabytesIsCut) {
    std::string text = "template <class A, class B> struct Pair {};\nusing T0 = int;\n";
    for (int i = 0; i < 21; ++i)
        text +=
            "using T" + std::to_string(i + 1) + " = Pair<T" + std::to_string(i) + ", T" + std::to_string(i) + ">;\n";
    text += "template <class T> void work() { " + spin + " }\nint main() { work<T21>(); }\n";
    const Path program = build_text("long.cpp", text, {"g++"});
    for (const char* mode : {"sample", "trace"}) {
        const Report found = profile({mode}, {program}).report;
        EXPECT_TRUE(found.complete);
        EXPECT_TRUE(mentions(found.functions.at(0).name.substr(0, 40), "work<Pair<Pair<"));
        EXPECT_LT(found.functions.at(0).name.size(), 1100);
    }
}

}  // namespace
}  // namespace fulcrum::testing
