#include <capstone/capstone.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <map>
#include <random>

#include "binary/frame_size.h"
#include "binary/instruction.h"
#include "binary/polling_loop.h"
#include "binary/sampled_code.h"
#include "cpu/binary/operands.h"
#include "cpu/patching.h"
#include "support/expect.h"
#include "unwind/guesses.h"
#include "unwind/walker.h"

// The bytes that the assembler makes of some instructions.
#define ASSEMBLED(text)                                                                                 \
    [] {                                                                                                \
        const uint8_t *start = nullptr, *end = nullptr;                                                 \
        asm(".arch armv8.3-a; adr %0, 8f; adr %1, 9f; b 9f; 8: " text "; 9:" : "=r"(start), "=r"(end)); \
        return std::span(start, end);                                                                   \
    }()

namespace fulcrum::testing {
namespace {

uint64_t last_eight(std::span<const uint8_t> code) { return uint64_t{a64::word_in(code, code.size() - 4)} << 32; }

TEST(Unwind, CallsAreRecognisedFromBehind) {
    EXPECT_EQ(unwind::direct_call_target(0x1004, last_eight(ASSEMBLED("bl . - 64"))), 0x1000 - 64);
    EXPECT_TRUE(unwind::ends_in_call(last_eight(ASSEMBLED("blr x3"))));
    EXPECT_TRUE(unwind::ends_in_call(last_eight(ASSEMBLED("blraa x3, x4"))));
    EXPECT_FALSE(unwind::ends_in_call(last_eight(ASSEMBLED("br x3"))));
    EXPECT_FALSE(unwind::ends_in_call(last_eight(ASSEMBLED("b . + 8"))));
}

TEST(Unwind, FrameSizeComesFromThePrologue) {
    const auto code = ASSEMBLED(
        "stp x29, x30, [sp, #-32]!; mov x12, #5008; sub sp, sp, x12; sub sp, sp, #1, lsl #12;"
        "bl .; sub sp, sp, #16");
    EXPECT_EQ(binary::least_frame_size({code.data(), code.size(), 0}), 32 + 5008 + 4096);
}

// Made-up memory, in no module below `with_tables`.
class BareSpace final : public unwind::Space {
public:
    static constexpr uint64_t with_tables = 0x800000;

    void put(uint64_t address, std::span<const uint8_t> code) {
        for (const uint8_t byte : code) bytes_[address++] = byte;
    }
    void put(uint64_t address, std::initializer_list<uint64_t> words) {
        put(address, {reinterpret_cast<const uint8_t*>(words.begin()), 8 * words.size()});
    }
    std::vector<uint64_t> walk(const std::map<unsigned, uint64_t>& known) {
        unwind::Registers registers;
        for (const auto& [number, value] : known) registers.set(number, value);
        std::array<wire::Frame, 8> frames = {};
        const unwind::Walk walked = unwind::walk(registers, *this, *std::make_unique<unwind::RuleCache>(), frames);
        end_ = walked.end;
        std::vector<uint64_t> addresses;
        for (const wire::Frame& frame : std::span(frames).first(walked.depth)) addresses.push_back(frame.address);
        return addresses;
    }
    unwind::WalkEnd end_of_last_walk() const { return end_; }

    unwind::Code locate(uint64_t address) override { return address < with_tables ? unwind::Code{} : unwind::Code{1}; }
    std::optional<unwind::FrameEntry> find_entry(const unwind::Code& /*code*/, uint64_t /*address*/) override {
        return unwind::FrameEntry{};
    }

private:
    bool read_elsewhere(uint64_t address, uint64_t& value) override {
        value = 0;
        for (unsigned i = 0; i < 8; ++i) value |= uint64_t{bytes_[address + i]} << (8 * i);
        return true;
    }

    std::map<uint64_t, uint8_t> bytes_;
    unwind::WalkEnd end_ = {};
};

TEST(Unwind, CodeWithNoTableIsLeftByItsLinkRegisterOnlyWhileThatIsItsCallers) {
    using namespace unwind;
    using Stack = std::vector<uint64_t>;
    BareSpace space;
    for (const uint64_t call : {0x100000, 0x200000, 0x300100}) space.put(call, ASSEMBLED("blr x1"));
    space.put(0x9000, {0, 0x100004});
    std::map<unsigned, uint64_t> registers = {
        {program_counter, 0x300200}, {stack_pointer, 0x8ff0}, {frame_pointer, 0x9000}, {link_register, 0x200004}};
    EXPECT_EQ(space.walk(registers), (Stack{0x300200, 0x200003, 0x100003})) << "a leaf";
    registers[link_register] = 0x300104;
    EXPECT_EQ(space.walk(registers), (Stack{0x300200, 0x100003})) << "it has made a call";

    // A handler that has been called from the kernel's code for returning.
    space.put(0x400000, ASSEMBLED("mov x8, #139; svc #0"));
    space.put(0x7000 + 312 + 8 * frame_pointer, {0x9000, 0x200004, 0x8ff0, 0x300200});
    EXPECT_EQ(space.walk({{program_counter, 0x400004}, {stack_pointer, 0x7000}}),
              (Stack{0x400004, 0x300200, 0x200003, 0x100003}));
}

TEST(Unwind, FrameAboveOneOfUnknownSizeIsFoundByItsSurestSign) {
    using namespace unwind;
    constexpr uint64_t function = BareSpace::with_tables;
    constexpr uint64_t data = 0x100000;
    constexpr uint64_t signal_return = 0x200000;
    constexpr uint64_t after_own_call = function + 68;
    constexpr uint64_t after_any_call = function + 72;
    constexpr uint64_t after_other_call = function + 76;
    BareSpace space;
    space.put(function + 64, ASSEMBLED("bl . - 64; blr x1; bl . + 64"));
    space.put(signal_return, ASSEMBLED("mov x8, #139; svc #0"));
    space.put(data, ASSEMBLED("blr x1"));
    unwind::Row row = {.cfa = {.kind = Rule::is_register, .number = stack_pointer, .offset = 16}};
    row.registers[frame_pointer] = {.kind = Rule::at_cfa, .offset = -16};
    row.registers[program_counter] = {.kind = Rule::at_cfa, .offset = -8};
    // Which of three frames it picks. If there is a frame record, it is the last one's.
    const auto chosen = [&](std::array<uint64_t, 3> links, bool has_record) {
        for (size_t i = 0; i < links.size(); ++i) space.put(0x9008 + 16 * i, {links[i]});
        Registers registers;
        registers.set(stack_pointer, 0x9000);
        registers.set(frame_pointer, has_record ? 0x9020 : 7);
        const auto cfa = guess_cfa(registers, space, {1}, {.start = function}, row);
        return cfa ? static_cast<int>(*cfa - 0x9010) / 16 : -1;
    };
    EXPECT_EQ(chosen({data + 4, 0, 0}, false), -1);
    EXPECT_EQ(chosen({data + 4, after_any_call, after_own_call}, false), 1) << "it is recursive";
    EXPECT_EQ(chosen({after_other_call, after_own_call, 0}, false), 1) << "the first is stale";
    EXPECT_EQ(chosen({after_other_call, after_any_call, 0}, false), 0) << "a tail call";
    EXPECT_EQ(chosen({0, signal_return, after_any_call}, false), 1);
    EXPECT_EQ(chosen({after_own_call, 0, after_any_call}, true), 2) << "the first is stale";
    EXPECT_EQ(chosen({after_any_call, 0, after_other_call}, true), 2) << "a tail call";
    EXPECT_EQ(chosen({0, after_own_call, after_other_call}, true), 1) << "the record is an older frame's";
    EXPECT_EQ(chosen({after_any_call, 0, signal_return}, true), 2);
    EXPECT_EQ(chosen({after_any_call, 0, function + 256}, true), 2) << "a coroutine";
}

TEST(Unwind, EntryPointWithNoTableIsTheStartOfTheStack) {
    using namespace unwind;
    BareSpace space;
    space.put(0x100000, ASSEMBLED("mov x29, #0; mov x30, #0; .rept 10; nop; .endr; blr x1"));
    space.put(0x200030, ASSEMBLED("blr x1"));
    const auto end_when_called_from = [&](uint64_t caller, uint64_t previous_record) {
        space.put(0x9000, {previous_record, caller});
        space.walk({{program_counter, 0x300200}, {stack_pointer, 0x8ff0}, {frame_pointer, 0x9000}});
        return space.end_of_last_walk();
    };
    EXPECT_EQ(end_when_called_from(0x100034, 0), WalkEnd::outermost);
    EXPECT_EQ(end_when_called_from(0x200034, 0), WalkEnd::lost) << "x29 may be an ordinary register there";
    EXPECT_EQ(end_when_called_from(0x100034, 0x9100), WalkEnd::lost) << "it is the function after";
}

TEST(PollingLoop, IsOneThatOnlyWaitsForMemoryToChange) {
    const auto polls = [](std::span<const uint8_t> code, uint64_t offset = 0) {
        const auto loop = binary::polling_loop_around(code, 0x1000, 0x1000 + offset);
        return loop && loop->start == 0x1000 && loop->end == 0x1000 + code.size();
    };
    EXPECT_TRUE(polls(ASSEMBLED("1: ldar x1, [x0]; cmp x1, x2; b.lt 1b")));
    EXPECT_TRUE(polls(ASSEMBLED("1: ldar x1, [x0]; cmp x1, x2; b.lt 1b"), 8));
    EXPECT_TRUE(polls(ASSEMBLED("1: ldr w1, [x0]; cbnz w1, 2f; yield; sub x2, x2, #1; b 1b; 2:")));
    EXPECT_TRUE(polls(ASSEMBLED("1: swpa w2, w1, [x0]; cbnz w1, 1b")));
    EXPECT_FALSE(polls(ASSEMBLED("1: ldr x0, [x0]; cbnz x0, 1b"))) << "it walks a list";
    EXPECT_FALSE(polls(ASSEMBLED("1: ldrb w1, [x0], #1; cbnz w1, 1b"))) << "it scans a string";
    EXPECT_FALSE(polls(ASSEMBLED("1: ldadd w2, w1, [x0]; cbnz w1, 1b"))) << "it counts in memory";
    EXPECT_FALSE(polls(ASSEMBLED("1: blr x19; ldr w1, [x20]; cbz w1, 1b"))) << "it calls";
    EXPECT_FALSE(polls(ASSEMBLED("ldr x0, [x1]; ret"))) << "it is no loop";
}

TEST(SampledCode, SystemCallHasItsFirstArgumentOrItsResult) {
    const binary::SampledCode code = binary::examine_sampled_code(ASSEMBLED("svc #0; ret"), 0x1000, 0x1004);
    unwind::Registers registers;
    registers.set(0, 5);
    registers.set(8, SYS_write);
    const binary::SystemCall running = binary::system_call_in(code, registers).value();
    EXPECT_TRUE(running.number == SYS_write && running.first_argument == 5 && !running.result);
    EXPECT_FALSE(binary::system_call_in({}, registers));
    registers.set(unwind::after_system_call, 1);
    const binary::SystemCall returned = binary::system_call_in({}, registers).value();
    EXPECT_TRUE(returned.number == SYS_write && !returned.first_argument && returned.result == 5);
}

TEST(SampledCode, SlowAccessIsTheLastOneUnlessItsAddressIsGone) {
    const auto slow_in = [](std::span<const uint8_t> code) { return binary::examine_sampled_code(code, 0, 4).slow; };
    unwind::Registers registers;
    registers.set(0, 0x5000);
    const auto counter = slow_in(ASSEMBLED("ldr x1, [x0, #8]; add x1, x1, #1; str x1, [x0, #8]")).value();
    EXPECT_EQ(counter.address(registers), 0x5008);
    EXPECT_TRUE(counter.is_written && !counter.is_atomic);
    EXPECT_TRUE(slow_in(ASSEMBLED("ldaddal x1, x2, [x0]; ret")).value().is_atomic);
    EXPECT_FALSE(slow_in(ASSEMBLED("ldr x0, [x0, #8]; ret")));
}

TEST(Patching, DistancesAddUpWithinReach) {
    std::mt19937 random(22);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    for (int round = 0; round < 10'000; ++round) {
        const auto whole = static_cast<int32_t>(random() % (2 * patching::reach) / 4 * 4 - patching::reach);
        const uint32_t part = random() / 4 * 4;
        const a64::Word call =
            patching::with_distance_added(patching::with_distance_added(a64::bl, part), whole - part);
        ASSERT_TRUE(a64::is_bl(call));
        ASSERT_EQ(a64::distance_of(call), whole);
    }
}

TEST(Operands, AddressesAgreeWithCapstoneAllOverLibc) {
    const auto file = binary::ElfFile::open("/lib/aarch64-linux-gnu/libc.so.6");
    const std::span<const uint8_t> text = binary::code_in(*file, file->range_of(".text"));
    csh handle = 0;
    cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle);
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    std::mt19937 random(22);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    int compared = 0;
    for (int round = 0; round < 10'000; ++round) {
        const std::span<const uint8_t> code = text.subspan(random() % text.size() / 4 * 4, 4);
        cs_insn* theirs = nullptr;
        if (cs_disasm(handle, code.data(), code.size(), 0, 1, &theirs) == 0) continue;
        const std::string name = fmt::format("{} {}", theirs->mnemonic, theirs->op_str);
        const cs_arm64& detail = theirs->detail->arm64;
        const std::span operands(detail.operands, detail.op_count);
        const auto place = std::ranges::find(operands, ARM64_OP_MEM, &cs_arm64_op::type);
        const std::optional<a64::Access> ours = a64::operands_of(a64::word_in(code)).memory;
        ASSERT_EQ(ours.has_value(), place != operands.end() && !name.starts_with("prf")) << name;
        if (ours) {
            EXPECT_EQ(cs_reg_name(handle, place->mem.base), ours->base == 31 ? "sp" : fmt::format("x{}", ours->base));
            EXPECT_EQ(ours->displacement, place->mem.disp) << name;
            EXPECT_EQ(ours->step != 0, detail.writeback) << name;
            EXPECT_EQ(ours->loads, name.starts_with("ld")) << name;
            ++compared;
        }
        cs_free(theirs, 1);
    }
    cs_close(&handle);
    EXPECT_GT(compared, 2000);
}

}  // namespace
}  // namespace fulcrum::testing
