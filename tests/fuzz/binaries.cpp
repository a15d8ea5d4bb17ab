#include "binary/coverage/coverage_plan.h"
#include "binary/line_program.h"
#include "collect/module_code.h"
#include "fuzz/targets.h"
#include "unwind/walker.h"

namespace fulcrum::testing {
namespace {

// All of memory is the input, and so is the table of its one module.
class InputSpace final : public unwind::Space {
public:
    InputSpace(const unwind::Bytes& bytes, const unwind::FrameEntry& entry) : entry_(entry) { window_ = bytes; }

    unwind::Code locate(uint64_t /*address*/) override { return {1, ++key_}; }
    std::optional<unwind::FrameEntry> find_entry(const unwind::Code& /*code*/, uint64_t /*address*/) override {
        return entry_;
    }

private:
    bool read_elsewhere(uint64_t /*address*/, uint64_t& /*value*/) override { return false; }

    unwind::FrameEntry entry_;
    static inline uint64_t key_ = 0;
};

Path small_program(const Words& compiler) {
    write_file(scratch() / "small.cpp",
               "int f(int);\nint g(int x) { try { switch (x) { case 1: return f(2); case 2: x *= f(5); case 3: x += 9; "
               "case 4: x ^= f(x); case 6: return f(x) + 1; } } catch (...) { return 7; }\n"
               "for (int i = 0; i < x; ++i) x -= f(i);\nreturn x; }\nint h(int x) { return x ? g(x) : f(3); }\n");
    must(compiler + Words{"small.cpp", "-shared", "-fPIC", "-nostdlib",
                          "-Wl,-z,noseparate-code,-z,max-page-size=64,-z,norelro", "-o", "small.so"});
    return scratch() / "small.so";
}

const Path& program_with_package() {
    static const Path path = [] {
        std::filesystem::copy(small_program({"g++", "-O2", "-gdwarf-4", "-gsplit-dwarf"}), scratch() / "split.so");
        must({"sh", "-c", "dwp *.dwo -o split.so.whole && rm *.dwo"});
        return scratch() / "split.so";
    }();
    return path;
}

}  // namespace

void fuzz_unwind_tables(Input input) {
    const unwind::Bytes bytes = {reinterpret_cast<const uint8_t*>(input.data()), input.size(), 0x1000};
    unwind::search_entry(bytes, bytes.address, 0x1234);
    static const auto cache = std::make_unique<unwind::RuleCache>();
    for (std::optional<uint64_t> at = bytes.address; at; at = unwind::entry_after(bytes, *at)) {
        const std::optional<unwind::FrameEntry> entry = unwind::entry_at(bytes, *at);
        if (!entry) continue;
        unwind::Registers registers;
        for (unsigned number = 0; number < unwind::register_count; ++number)
            registers.set(number, bytes.address + 8 * uint64_t{number});
        registers.set(unwind::program_counter, entry->start + entry->size / 2);
        InputSpace space(bytes, *entry);
        std::array<wire::Frame, 8> frames = {};
        unwind::walk(registers, space, *cache, frames);
    }
}

Words unwind_seeds() {
    Words seeds;
    for (const char* section : {".eh_frame", ".eh_frame_hdr"}) {
        must({"objcopy", "-O", "binary", "-j", section, small_program({"g++", "-O2"}), "section"});
        seeds.push_back(contents(scratch() / "section"));
    }
    return seeds;
}

void fuzz_line_program(Input input) {
    binary::run_line_program({reinterpret_cast<const uint8_t*>(input.data()), input.size(), 0}, 0);
}

Words line_program_seeds() {
    Words seeds;
    for (const char* version : {"-gdwarf-3", "-gdwarf-5"}) {
        must({"objcopy", "--dump-section", ".debug_line=section", small_program({"g++", "-O2", version})});
        seeds.push_back(contents(scratch() / "section"));
    }
    return seeds;
}

void fuzz_debug_package(Input input) {
    const std::string path = program_with_package();
    write_file(path + ".dwp", std::string(input));
    const std::unique_ptr<binary::ElfFile> file = binary::ElfFile::open(path);
    const binary::UnwindTable table(*file);
    binary::SourceMap sources(*file, table, path);
    sources.debug_info()->layout_of([](std::string_view /*path*/) { return true; });
}

Words debug_package_seeds() { return {contents(program_with_package().string() + ".whole")}; }

void fuzz_planner(Input input) {
    const std::string path = file_holding(input);
    std::unique_ptr<binary::ElfFile> file = binary::ElfFile::open(path);
    if (!collect::why_not_patchable(file.get()).empty()) return;
    const std::unique_ptr<binary::ElfFile> for_sources = file->reopen();
    const binary::UnwindTable table(*for_sources);
    binary::SourceMap sources(*for_sources, table, path);
    if (sources.lines_deferred()) sources.load_lines();
    const collect::ModuleCode code(std::move(file), path, true);

    const size_t parts = code.map().parts().size();
    binary::plan_module(code.map(),
                        {std::vector(parts, true), std::vector(parts, false), 1, [](const auto&...) { return true; }});
    binary::SourceLayout layout = sources.has_lines()
                                      ? sources.debug_info()->layout_of([](std::string_view /*path*/) { return true; })
                                      : binary::SourceLayout();
    const auto never = [](const auto& /*subject*/) { return false; };
    binary::plan_coverage(
        code.map(), layout,
        {[&](const binary::Part& part, bool /*has_lines*/) { return code.name_of(part); }, never, never});
}

Words planner_seeds() {
    return {contents(small_program({"g++", "-O2", "-g"})), contents(small_program({"clang++", "-O0", "-g"})),
            contents(small_program({"clang++", "-O2"}))};
}

}  // namespace fulcrum::testing
