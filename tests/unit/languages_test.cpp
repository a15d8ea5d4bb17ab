// The tables in which JITs and Go name their code.
#include "support/languages.h"

#include <random>

#include "binary/go_table.h"
#include "binary/jit_dump.h"
#include "binary/jit_map.h"
#include "support/expect.h"
#include "unwind/hotspot.h"

namespace fulcrum::testing {
namespace {

using binary::JitPlace;

std::string name_at(const binary::JitCode& code, uint64_t address) {
    return code.place_at(address).value_or(JitPlace()).function;
}

TEST(JitMap, ReadsUntidyAndGrowingFiles) {
    const Path path = fresh_path("perf.map");
    binary::JitMap map(path);
    map.read_new_lines();
    EXPECT_EQ(name_at(map.code(), 0x1000), "");
    std::string text =
        "1000 10 first name\r\n\nnot a line\n  0x2000\t0X20  second \n3000 ffffffffffffffff wraps\n4000 10 thi";
    write_file(path, text);
    map.read_new_lines();
    EXPECT_EQ(name_at(map.code(), 0x100f), "first name");
    EXPECT_EQ(name_at(map.code(), 0x1010), "");
    EXPECT_EQ(name_at(map.code(), 0x201f), "second");
    EXPECT_EQ(name_at(map.code(), 0x3000), "");
    write_file(path, text += "rd\n1000 8 compiled again\n");
    map.read_new_lines();
    EXPECT_EQ(name_at(map.code(), 0x4000), "third");
    EXPECT_EQ(name_at(map.code(), 0x1000), "compiled again");
}

TEST(JitMap, JavaScriptHasOneNameInEveryTier) {
    const auto place_of = [](const char* name) {
        binary::JitCode code;
        code.add(1, 1, name);
        return code.place_at(1);
    };
    for (const char* name : {"JS:~get size /my app/a.js:7:3", "JS:*'get size file:///my app/a.js:7:3",
                             "JS:o+get size /my app/a.js:7:3", "LazyCompile:*get size /my app/a.js:7"})
        EXPECT_EQ(place_of(name), (JitPlace{"get size", "/my app/a.js", 7, 7})) << name;
    EXPECT_EQ(place_of("Script:~ node:fs:1:1"), (JitPlace{"(anonymous)", "node:fs", 1, 1}));
    for (const char* name : {"JS", "JS:", "JS:*f a.js:", "Other:*f /a.js:7:3"})
        EXPECT_EQ(place_of(name), JitPlace{name});
}

template <class... Parts>
std::string packed(Parts... parts) {
    return (std::string(reinterpret_cast<const char*>(&parts), sizeof parts) + ...);
}

std::string record(uint32_t kind, const std::string& body) {
    return packed(kind, static_cast<uint32_t>(16 + body.size()), 0UL) + body;
}

std::string dump_with_one_function() {
    const std::string file("f.c\0", 4);
    return packed(0x4a695444, 1, 40, 62, 0, 1, 0UL, 0UL) +
           record(2, packed(0x1000UL, 2UL) + packed(0x1000UL, 5, 0) + file + packed(0x1008UL, 6, 0) + file) +
           record(0, packed(1, 1, 0x1000UL, 0x1000UL, 16UL, 0UL) + std::string("hot\0", 4) + std::string(16, 'x')) +
           record(1, packed(1, 1, 0x2000UL, 0x1000UL, 0x2000UL, 16UL, 0UL));
}

TEST(JitDump, FollowsCodeThatMovesAndWaitsForWholeRecords) {
    const std::string whole = dump_with_one_function();
    const Path path = fresh_path("jit-1.dump");
    write_file(path, whole.substr(0, whole.size() - 1));
    binary::JitDump dump(binary::open_file_of_jit(path));
    dump.read_new_records();
    EXPECT_EQ(dump.code().place_at(0x1007), (JitPlace{"hot", "f.c", 0, 5}));
    write_file(path, whole);
    dump.read_new_records();
    EXPECT_EQ(dump.code().place_at(0x1007), std::nullopt);
    EXPECT_EQ(dump.code().place_at(0x2008), (JitPlace{"hot", "f.c", 0, 6}));
}

TEST(JitDump, HasV8sLinesThoughItFreedTheNamesOfTheirFiles) {
    constexpr uint64_t start = 0x7f0000001000;
    const auto line = [](uint64_t offset, int number, const std::string& file) {
        return packed(start + 0x40 + offset, number, 0) + file + '\0';
    };
    const auto freed = [](uint64_t link, const char* rest) { return packed(link, 0x1dbd7445f643eeefUL) + rest; };
    const std::string lines = line(0, 2, freed(0x3d8d9641, "/a.js")) + line(4, 3, "\xff") +
                              line(8, 70, freed(0x3d8d9641, "/b.js")) + line(12, 71, "\xff") +
                              line(16, 4, freed(0x55f92ce4b6a8, "/a.js")) + std::string(3, '\0');
    const Path path = fresh_path("jit-3.dump");
    write_file(path, packed(0x4a695444, 1, 40, 62, 0xdeadbeef, 1, 0UL, 0UL) + record(2, packed(start, 5UL) + lines) +
                         record(0, packed(1, 1, start, start, 20UL, 0UL) + "JS:*f /the/long/folder/a.js:2:9" + '\0'));
    binary::JitDump dump(binary::open_file_of_jit(path));
    dump.read_new_records();
    for (const auto& [offset, number] : {std::pair(0, 2U), {4, 3U}, {8, 3U}, {12, 3U}, {16, 4U}})
        EXPECT_EQ(dump.code().place_at(start + offset), (JitPlace{"f", "/the/long/folder/a.js", 2, number})) << offset;
}

TEST(JitDump, ADamagedOneNamesNoMoreThanItHolds) {
    std::mt19937 random(19);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    const Path path = fresh_path("jit-2.dump");
    for (int round = 0; round < 1000; ++round) {
        std::string bytes = dump_with_one_function();
        for (int change = 0; change < 3; ++change) bytes[random() % bytes.size()] = static_cast<char>(random());
        write_file(path, bytes);
        binary::JitDump dump(binary::open_file_of_jit(path));
        dump.read_new_records();
        ASSERT_LE(dump.code().version(), 2);
        ASSERT_LT(name_at(dump.code(), 0x2000).size(), bytes.size());
    }
}

TEST(GoTable, ADamagedOneGivesBoundsThatHoldTheAddress) {
    const Path program = split_in_go().command.front();
    const auto sound = binary::ElfFile::open(program);
    const binary::AddressRange text = sound->range_of(".text");
    const unwind::Bytes table = sound->contents(".gopclntab");
    const std::string image = contents(program);
    const size_t first = image.find(std::string_view(reinterpret_cast<const char*>(table.data), 64));
    std::mt19937 random(19);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    size_t named = 0;
    for (int round = 0; round < 10; ++round) {
        std::string bytes = image;
        for (int change = 0; change < 5000; ++change)
            bytes.at(first + 72 + random() % (table.size - 72)) = static_cast<char>(random());
        const Path path = fresh_path("damaged");
        write_file(path, bytes);
        const auto file = binary::ElfFile::open(path);
        const binary::GoTable go = binary::GoTable::of(*file).value();
        for (uint64_t address = text.start; address < text.end; address += 101) {
            named += go.calls_at(address).size();
            ASSERT_TRUE(go.bounds_at(address).value_or(text).holds(address));
            ASSERT_TRUE(go.bounds_at(address) || !go.rule_at(address));
        }
    }
    EXPECT_GT(named, 1000);
}

}  // namespace
}  // namespace fulcrum::testing
