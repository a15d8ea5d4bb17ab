#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstring>
#include <map>
#include <random>
#include <set>

#include "binary/line_table.h"
#include "binary/names.h"
#include "binary/symbol_table.h"
#include "binary/unwind_table.h"
#include "collect/proc.h"
#include "support/expect.h"
#include "support/processor.h"
#include "unwind/expression.h"
#include "unwind/walker.h"

namespace fulcrum::testing {
namespace {

using binary::ElfFile;

std::unique_ptr<ElfFile> open_library(const std::string& name) {
    const std::string path = must({"gcc", "-print-file-name=" + name});
    return ElfFile::open(path.substr(0, path.size() - 1));
}

TEST(Unwind, RowsAgreeWithLibdwAllOverRealLibraries) {
    std::mt19937_64 random(1);
    for (const char* name : {"libc.so.6", "libstdc++.so.6", std::strrchr(loader_path, '/') + 1}) {
        const auto file = open_library(name);
        ASSERT_TRUE(file) << name;
        const binary::UnwindTable table(*file);
        const std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> reference(dwarf_getcfi_elf(file->handle()),
                                                                        dwarf_cfi_end);
        GElf_Shdr text = {};
        gelf_getshdr(file->section(".text"), &text);
        int compared = 0;
        for (int i = 0; i < 20'000; ++i) {
            const uint64_t address = text.sh_addr + random() % text.sh_size;
            Dwarf_Frame* frame = nullptr;
            const bool known = dwarf_cfi_addrframe(reference.get(), address, &frame) == 0;
            const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
            const auto entry = table.find(address);
            ASSERT_EQ(entry.has_value(), known) << name << " " << address;
            if (!entry) continue;
            unwind::Row row;
            ASSERT_TRUE(unwind::row_at(*entry, address, row));
            Dwarf_Op* operations = nullptr;
            size_t count = 0;
            if (dwarf_frame_cfa(frame, &operations, &count) != 0 || row.cfa.kind != unwind::Rule::is_register) continue;
            ASSERT_EQ(row.cfa.number, operations[0].number) << name << " " << address;
            ASSERT_EQ(row.cfa.offset, static_cast<int64_t>(operations[0].number2)) << name << " " << address;
            std::array<Dwarf_Op, 3> room = {};
            dwarf_frame_register(frame, unwind::frame_pointer, room.data(), &operations, &count);
            const bool saved = count == 2 && operations[0].atom == DW_OP_call_frame_cfa;
            if (saved) {
                ASSERT_EQ(row.registers[unwind::frame_pointer].offset, static_cast<int64_t>(operations[1].number));
            }
            ++compared;
        }
        EXPECT_GT(compared, 10'000);
    }
}

// A damaged table over a stack of random words.
class Wreck final : public unwind::Space {
public:
    explicit Wreck(const ElfFile& file, size_t one_byte_in = 30) {
        const auto header = std::ranges::find(file.segments(), PT_GNU_EH_FRAME, &GElf_Phdr::p_type);
        header_ = header->p_vaddr;
        bytes_ = file.segment_at(header_);
        copy_.assign(bytes_.data, bytes_.data + bytes_.size);
        bytes_.data = copy_.data();
        for (size_t i = 0; i < copy_.size() / one_byte_in; ++i)
            copy_[random() % copy_.size()] = static_cast<uint8_t>(random());
        std::copy_n(file.segment_at(header_).data + (header_ - bytes_.address), 12, &copy_[header_ - bytes_.address]);
    }

    bool read_elsewhere(uint64_t /*address*/, uint64_t& value) override { return (value = code_address()) % 50 != 0; }
    unwind::Code locate(uint64_t /*address*/) override { return {1, 1, 0}; }
    std::optional<unwind::FrameEntry> find_entry(const unwind::Code& /*code*/, uint64_t address) override {
        return unwind::search_entry(bytes_, header_, address);
    }
    uint64_t code_address() { return random() % header_; }

    std::mt19937_64 random{2};

private:
    uint64_t header_;
    unwind::Bytes bytes_;
    std::vector<uint8_t> copy_;
};

TEST(Unwind, WalkEndsWhateverTheTablesAndTheStackHold) {
    const auto libc = open_library("libc.so.6");
    std::array<wire::Frame, 64> frames = {};
    size_t deepest = 0;
    // Heavy damage is likely to hit the entry that most functions share, and then no walk gets far.
    for (const size_t one_byte_in : {30, 100, 300, 3000, 30'000}) {
        Wreck wreck(*libc, one_byte_in);
        const auto cache = std::make_unique<unwind::RuleCache>();
        for (int i = 0; i < (one_byte_in == 30 ? 50'000 : 10'000); ++i) {
            unwind::Registers registers;
            for (unsigned number = 0; number < unwind::register_count; ++number)
                registers.set(number, wreck.code_address());
            const unwind::Walk walk = unwind::walk(registers, wreck, *cache, frames);
            ASSERT_TRUE(walk.depth >= 1 && walk.depth <= frames.size());
            deepest = std::max(deepest, walk.depth);
        }
    }
    EXPECT_GT(deepest, 3);
}

TEST(Unwind, ExpressionsComputeWhatDwarfSays) {
    Wreck space(*open_library("libm.so.6"));
    const auto result = [&](int8_t left, int8_t right, uint8_t operation) {
        const std::array<uint8_t, 5> code = {DW_OP_const1s, static_cast<uint8_t>(left), DW_OP_const1s,
                                             static_cast<uint8_t>(right), operation};
        unwind::Rule rule;
        rule.expression = code.data(), rule.expression_size = code.size();
        return static_cast<int64_t>(unwind::evaluate(rule, {}, space, std::nullopt).value());
    };
    for (const int8_t a : std::array<int8_t, 4>{-3, 0, 11, 12}) {
        constexpr int8_t b = 11;
        for (const auto& [operation, expected] : std::map<uint8_t, int64_t>{{DW_OP_plus, a + b},
                                                                            {DW_OP_minus, a - b},
                                                                            {DW_OP_mul, a * b},
                                                                            {DW_OP_and, a & b},
                                                                            {DW_OP_or, a | b},
                                                                            {DW_OP_xor, a ^ b},
                                                                            {DW_OP_shl, a * 2048},
                                                                            {DW_OP_eq, a == b},
                                                                            {DW_OP_ne, a != b},
                                                                            {DW_OP_lt, a < b},
                                                                            {DW_OP_le, a <= b},
                                                                            {DW_OP_gt, a > b},
                                                                            {DW_OP_ge, a >= b},
                                                                            {DW_OP_swap, a},
                                                                            {DW_OP_drop, a}})
            EXPECT_EQ(result(a, b, operation), expected) << int{a} << " under " << int{operation};
    }
}

TEST(LineProgram, RowsAgreeWithLibdw) {
    for (const Words& compiler :
         {Words{"g++", "-O2", "-g"}, Words{"clang++", "-O0", "-g"}, Words{"g++", "-gdwarf-3"}}) {
        const std::unique_ptr<ElfFile> file = ElfFile::open(build("known_split.cpp", compiler));
        const Descriptor again = open_regular_file(build("known_split.cpp", compiler));
        const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(dwarf_begin(again.get(), DWARF_C_READ), dwarf_end);
        Dwarf_CU* unit = nullptr;
        Dwarf_Die die = {};
        Dwarf_Lines* lines = nullptr;
        size_t count = 0;
        ASSERT_EQ(dwarf_get_units(dwarf.get(), nullptr, &unit, nullptr, nullptr, &die, nullptr), 0);
        ASSERT_EQ(dwarf_getsrclines(&die, &lines, &count), 0);
        std::multiset<std::pair<uint64_t, uint32_t>> expected;
        for (size_t i = 0; i < count; ++i) {
            Dwarf_Addr address = 0;
            int line = 0;
            dwarf_lineaddr(dwarf_onesrcline(lines, i), &address);
            dwarf_lineno(dwarf_onesrcline(lines, i), &line);
            expected.emplace(address, line);
        }
        decltype(expected) found;
        for (const binary::LineRow& row : binary::LineTableReader(*file).rows_of(die))
            found.emplace(row.address, row.line);
        EXPECT_GT(count, 50);
        EXPECT_EQ(found, expected) << compiler[0] << compiler[1];
    }
}

TEST(Names, AliasesGoByTheOneThatPeopleKnow) {
    const auto file = open_library("libc.so.6");
    const binary::SymbolTable symbols(*file, nullptr);
    std::set<std::string> names;
    for (const binary::AddressRange& range : symbols.sized_functions()) names.insert(symbols.find(range.start)->value);
    for (const std::string name : {"malloc", "calloc"}) {
        EXPECT_TRUE(names.contains(name)) << name;
        EXPECT_FALSE(names.contains("__libc_" + name)) << name;
    }
}

TEST(Names, SymbolsBecomeSourceNames) {
    using binary::source_name;
    EXPECT_EQ(source_name("_ZN4shop4Till5countEi"), "shop::Till::count");
    EXPECT_EQ(source_name("_Z4sortIiEvPT_"), "sort<int>");
    EXPECT_EQ(source_name("_Z4nameB5cxx11v.isra.0.cold"), "name");
    EXPECT_EQ(source_name("parse.constprop.0.part.3"), "parse");
    EXPECT_EQ(source_name("memcpy@@GLIBC_2.14"), "memcpy");
    EXPECT_EQ(source_name("main._omp_fn.0"), "main._omp_fn.0");
    EXPECT_EQ(source_name("list.partition"), "list.partition");
    EXPECT_EQ(source_name("__weather_MOD_advect"), "weather::advect");
    EXPECT_EQ(source_name("_ZN5names4main17h0123456789abcdefE"), "names::main");
    EXPECT_EQ(source_name("_Zrubbish"), "_Zrubbish");
}

TEST(Proc, FilesAreParsed) {
    const auto mappings = collect::parse_mappings(
        "7f00-8000 r-xp 00002000 08:01 42     /with space/x.so (deleted)\n9000-a000 rw-p 00000000 00:00 0 \n");
    ASSERT_EQ(mappings.size(), 2);
    EXPECT_EQ(std::tuple(mappings[0].start, mappings[0].end, mappings[0].offset, mappings[0].executable),
              std::tuple(0x7f00, 0x8000, 0x2000, true));
    EXPECT_EQ(mappings[0].path, "/with space/x.so (deleted)");
    EXPECT_EQ(mappings[1].path, "");

    EXPECT_FALSE(collect::parse_blocked_at("running\n"));
    const auto in_call =
        collect::parse_blocked_at("230 0x0 0x0 0x1 0x2 0x0 0x0 0x7ffc10 0x7f20\n").value_or(collect::BlockedAt{});
    EXPECT_EQ(std::tuple(in_call.system_call, in_call.stack_pointer, in_call.program_counter),
              std::tuple(230, 0x7ffc10, 0x7f20));
    EXPECT_EQ(collect::parse_blocked_at("-1 0x7ffc10 0x7f20\n").value_or(collect::BlockedAt{}).program_counter, 0x7f20);
}

}  // namespace
}  // namespace fulcrum::testing
