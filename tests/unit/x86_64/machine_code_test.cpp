#include <sys/syscall.h>

#include "binary/frame_size.h"
#include "binary/polling_loop.h"
#include "binary/sampled_code.h"
#include "support/expect.h"

namespace fulcrum::testing {
namespace {

TEST(Unwind, CallsAreRecognisedFromBehind) {
    EXPECT_TRUE(unwind::ends_in_call(0x00000010'e8909090));   // call rel32
    EXPECT_TRUE(unwind::ends_in_call(0xd0ff9090'90909090));   // call *%rax
    EXPECT_TRUE(unwind::ends_in_call(0x082454ff'90909090));   // call *8(%rsp)
    EXPECT_TRUE(unwind::ends_in_call(0x00000010'15ff9090));   // call *16(%rip)
    EXPECT_FALSE(unwind::ends_in_call(0xe0ff9090'90909090));  // jmp *%rax
    EXPECT_FALSE(unwind::ends_in_call(0x90d0ff90'90909090));  // call *%rax; nop
}

TEST(Unwind, FrameSizeComesFromThePrologue) {
    // push %rbp; mov %rsp,%rbp; push %r12; sub $0x118,%rsp; call; sub $8,%rsp
    const std::vector<uint8_t> code = {0x55, 0x48, 0x89, 0xe5, 0x41, 0x54, 0x48, 0x81, 0xec, 0x18, 1,
                                       0,    0,    0xe8, 0,    0,    0,    0,    0x48, 0x83, 0xec, 8};
    EXPECT_EQ(binary::least_frame_size({code.data(), code.size(), 0}), 8 + 16 + 0x118);
}

TEST(PollingLoop, IsOneThatOnlyWaitsForMemoryToChange) {
    const auto polls = [](const std::vector<uint8_t>& code, uint64_t offset = 0) {
        const auto loop = binary::polling_loop_around(code, 0x1000, 0x1000 + offset);
        return loop && loop->start == 0x1000 && loop->end == 0x1000 + code.size();
    };
    // mov (%rdi),%rax; cmp %rsi,%rax; jl
    EXPECT_TRUE(polls({0x48, 0x8b, 0x07, 0x48, 0x39, 0xf0, 0x7c, 0xf8}));
    EXPECT_TRUE(polls({0x48, 0x8b, 0x07, 0x48, 0x39, 0xf0, 0x7c, 0xf8}, 6));
    // cmpl $0,(%rdi); jne out; pause; dec %ecx; jmp
    EXPECT_TRUE(polls({0x83, 0x3f, 0x00, 0x75, 0x06, 0xf3, 0x90, 0xff, 0xc9, 0xeb, 0xf5}));
    // mov %edx,%eax; xchg %eax,(%rdi); test %eax,%eax; jne
    EXPECT_TRUE(polls({0x89, 0xd0, 0x87, 0x07, 0x85, 0xc0, 0x75, 0xf8}));
    EXPECT_FALSE(polls({0x48, 0x8b, 0x00, 0x48, 0x85, 0xc0, 0x75, 0xf8})) << "it walks a list";
    EXPECT_FALSE(polls({0x48, 0xff, 0xc7, 0x80, 0x3f, 0x00, 0x75, 0xf8})) << "it scans a string";
    EXPECT_FALSE(polls({0xff, 0x0f, 0x75, 0xfc})) << "it counts down in memory";
    EXPECT_FALSE(polls({0xff, 0xd3, 0x83, 0x3f, 0x00, 0x74, 0xf9})) << "it calls";
    EXPECT_FALSE(polls({0x48, 0x8b, 0x07, 0xc3})) << "it is no loop";
}

// The sample lies between the two.
binary::SampledCode examined(std::vector<uint8_t> before, const std::vector<uint8_t>& after) {
    const size_t size = before.size();
    before.insert(before.end(), after.begin(), after.end());
    return binary::examine_sampled_code(before, 0x1000, 0x1000 + size);
}

TEST(SampledCode, SystemCallIsReadFromTheCodeThatSetsItsNumber) {
    // mov edx, 202; mov eax, edx; syscall
    EXPECT_EQ(examined({0xba, 202, 0, 0, 0, 0x89, 0xd0, 0x0f, 0x05}, {0xc3}).system_call, SYS_futex);
    // xor eax, eax; syscall
    EXPECT_EQ(examined({0x31, 0xc0, 0x0f, 0x05}, {0xc3}).system_call, SYS_read);
    // mov eax, 1; ret; syscall
    EXPECT_EQ(examined({0xb8, 1, 0, 0, 0, 0xc3, 0x0f, 0x05}, {0xc3}).system_call, std::nullopt);
    EXPECT_EQ(binary::system_call_name(SYS_fdatasync), "fdatasync");
}

TEST(SampledCode, SlowAccessIsTheLastOneUnlessItsAddressIsGone) {
    unwind::Registers registers;
    registers.set(5, 0x5000);
    // mov rax, [rdi+8] | inc rax; mov [rdi+8], rax
    const auto counter = examined({0x48, 0x8b, 0x47, 8}, {0x48, 0xff, 0xc0, 0x48, 0x89, 0x47, 8}).slow.value();
    EXPECT_EQ(counter.address(registers), 0x5008);
    EXPECT_TRUE(counter.is_written);
    EXPECT_FALSE(counter.is_atomic);
    // mov rdi, [rdi+8] | ret
    EXPECT_FALSE(examined({0x48, 0x8b, 0x7f, 8}, {0xc3}).slow);
}

TEST(SampledCode, OnlyMultiplyingIsSlowWithDenormals) {
    // mulsd xmm0, xmm1, and addsd.
    EXPECT_EQ(examined({0xf2, 0x0f, 0x59, 0xc1}, {0xc3}).operands.doubles, 3);
    EXPECT_EQ(examined({0xf2, 0x0f, 0x58, 0xc1}, {0xc3}).operands.doubles, 0);
}

}  // namespace
}  // namespace fulcrum::testing
