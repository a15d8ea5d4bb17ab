#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "support/command.h"

namespace fulcrum::testing {

// C functions of every kind of control flow, each of which counts its own calls.
class RandomProgram {
public:
    static constexpr unsigned functions = 120;

    // With `counts_lines`, some lines count their own runs too, and a second line of output has "LINE=RUNS" for each.
    explicit RandomProgram(const Words& compiler, bool counts_lines = false) : counts_lines_(counts_lines) {
        std::seed_seq flags(compiler.back().begin(), compiler.back().end());
        random_.seed(std::mt19937(flags)() +
                     (GTEST_FLAG_GET(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed() : 0));
    }

    std::string text() {
        std::string all =
            "#include <stdio.h>\n#include <stdlib.h>\n#ifdef __clang__\n#define F __attribute__((noinline))\n#else\n"
            "#define F __attribute__((noinline, noclone, no_icf))\n#endif\ntypedef unsigned long U;\n"
            "volatile U calls[1000], runs[20000], sink; U (*volatile pointers[1000])(U);\n"
            "F __attribute__((cold)) U rare(U x) { return sink += x; }\n";
        for (current_ = 0; current_ < functions; ++current_) {
            all += fmt::format("F U f{0}(U x) {{ ++calls[{0}]; U y = x;\n", current_);
            for (unsigned count = pick(4); count > 0; --count) all += statement(0);
            all += fmt::format("return {}; }}\n", pick(2) == 0 ? call() : "y");
        }
        all +=
            "void print_runs(void) { for (int i = 0; i < 20000; ++i) if (runs[i]) printf(\"%d=%lu \", i, runs[i]); }\n";
        all += "int main(void) { U sum = 0;\n";
        for (unsigned i = 0; i < functions; ++i) all += fmt::format("pointers[{0}] = f{0};\n", i);
        if (counts_lines_) all += "atexit(print_runs);\n";
        return all +
               fmt::format(
                   "for (U i = 0; i < {0} * 60; ++i) sum = sum * 31 + pointers[i % {0}](i * 2654435761u >> 7);\n"
                   "for (int i = 0; i < {0}; ++i) printf(\"%lu \", calls[i]);\nprintf(\"%lu\\n\", sum + sink); }}\n",
                   functions);
    }

private:
    unsigned pick(unsigned count) { return static_cast<unsigned>(random_() % count); }

    // Only of the first few, or the calls would multiply.
    std::string call() {
        if (current_ == 0) return "y * 3";
        const unsigned callee = pick(std::min(current_, 12U));
        return pick(4) == 0 ? fmt::format("pointers[{}](y)", callee) : fmt::format("f{}(y + {})", callee, pick(9));
    }

    std::string statement(unsigned depth) {
        const char* counter = counts_lines_ && pick(2) == 0 ? "\n++runs[__LINE__];\n" : "";
        return counter + bare_statement(depth);
    }

    std::string bare_statement(unsigned depth) {
        const auto inner = [&] { return statement(depth + 1); };
        switch (pick(depth < 2 ? 11 : 6)) {
            case 0: return fmt::format("y = y * {} + x;\n", pick(1000));
            case 1: return "y ^= y >> 3;\n";
            case 2: return fmt::format("y += {};\n", call());
            case 3: return fmt::format("if (y % {} == 0) return {};\n", 2 + pick(3), pick(2) == 0 ? call() : "x");
            case 4: return fmt::format("if (y % 5 == 1) {{ y += rare(x); {} }}\n", pick(2) == 0 ? "return y;" : "");
            case 5: return "if (y % 3 == 1) return getenv(\"\") != 0; else if (y == 1 && sink == 99) abort();\n";
            case 6: return fmt::format("if (y & {}) {{ {} }} else {{ {} }}\n", 1 << pick(5), inner(), inner());
            case 7: return fmt::format("for (U i = x % 3; i != 0; --i) {{ {} }}\n", inner());
            case 8: return "while (y % 7 != 0) y = y / 2 + sink % 2 * 0;\n";
            case 9: {
                std::string cases;
                for (unsigned i = 0; i < 7; ++i)
                    cases += fmt::format("case {}: {} {}", i, inner(), pick(3) != 0 ? "break;" : "");
                return "switch (y % 8) { " + cases + "}\n";
            }
            default: {
                const unsigned label = ++labels_;
                return fmt::format(
                    "{{ static void* const to[] = {{&&a{0}, &&b{0}, &&c{0}}}; goto *to[y % 3]; a{0}: {1} b{0}: y++; "
                    "c{0}: {2} }}\n",
                    label, inner(), inner());
            }
        }
    }

    bool counts_lines_;
    std::mt19937 random_{std::random_device()()};
    unsigned current_ = 0;
    unsigned labels_ = 0;
};

}  // namespace fulcrum::testing
