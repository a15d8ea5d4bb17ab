// What machine code says of a sample, and of a loop.
#include "binary/sampled_code.h"

#include <random>

#include "binary/code_quality.h"
#include "binary/loops.h"
#include "support/expect.h"

namespace fulcrum::testing {
namespace {

TEST(SampledCode, AnyBytesGiveRegistersThatExist) {
    std::mt19937 random(18);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::vector<uint8_t> code(100);
    for (int round = 0; round < 3000; ++round) {
        for (uint8_t& byte : code) byte = static_cast<uint8_t>(random());
        const auto access = binary::examine_sampled_code(code, 0, random() % 110).slow.value_or(binary::MemoryAccess());
        for (const uint8_t number : {access.base, access.index})
            ASSERT_TRUE(number < unwind::register_count || number == binary::MemoryAccess::no_register);
    }
}

struct Compiled {
    std::unique_ptr<binary::ElfFile> file;
    std::vector<binary::Instruction> code;

    explicit Compiled(const std::string& body, const Words& compiler = {"gcc", "-O2", "-fno-tree-vectorize"})
        : file(binary::ElfFile::open(
              build_text("loop.c", "float f(float* a, float* b, long n, float x, long* at) {" + body + " return x; }",
                         compiler + Words{"-shared", "-nostdlib", "-fPIC"}))) {
        binary::decode(*file, file->range_of(".text"), code);
    }
    std::span<const binary::Instruction> loop() const {
        const auto [first, last] = binary::loops_in(code).at(0);
        return std::span(code).subspan(first, last - first + 1);
    }
};

TEST(CodeQuality, LoopCanBeVectorisedOnlyIfItsPassesAreIndependent) {
    const auto kind_of = [](const std::string& statement) -> std::string {
        const Compiled compiled("for (long i = 1; i < n; ++i) " + statement);
        const auto found = binary::as_array_loop(*compiled.file, compiled.loop());
        return !found ? "no" : found->has_reduction ? "sum" : "yes";
    };
    EXPECT_EQ(kind_of("a[i] = a[i] * x + b[i];"), "yes");
    EXPECT_EQ(kind_of("x += a[i] * b[i];"), "sum");
    EXPECT_EQ(kind_of("x = x * a[i] + b[i];"), "no");
    EXPECT_EQ(kind_of("a[i] = x += b[i];"), "no");
    EXPECT_EQ(kind_of("a[i] = a[i - 1] * b[i];"), "no");
    EXPECT_EQ(kind_of("a[i] = b[at[i]] * x;"), "no");
    EXPECT_EQ(kind_of("a[16 * i] *= x;"), "no");
}

TEST(CodeQuality, DivisionCountsOnlyIfTheDivisorStays) {
    for (const std::string divisor : {"x", "b[i]"}) {
        const Compiled compiled("for (long i = 1; i < n; ++i) a[i] /= " + divisor + ";");
        EXPECT_EQ(binary::divisions_by_invariant(*compiled.file, compiled.loop()).size(), divisor == "x" ? 1 : 0);
    }
}

TEST(CodeQuality, FramePointerAloneIsNoSignOfUnoptimisedCode) {
    for (const char* compiler : {"gcc", "clang"}) {
        for (const std::string level : {"-O0", "-O1"}) {
            const Compiled compiled("for (long i = 1; i < n; ++i) a[i] += b[i] * x;",
                                    {compiler, level, "-fno-omit-frame-pointer"});
            EXPECT_EQ(binary::looks_unoptimised(*compiled.file, compiled.code), level == "-O0") << compiler;
        }
    }
}

}  // namespace
}  // namespace fulcrum::testing
