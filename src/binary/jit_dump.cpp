#include "binary/jit_dump.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

namespace fulcrum::binary {
namespace {

std::string take_text(unwind::Cursor& in) {
    std::string text;
    for (char letter = 0; (letter = in.fixed<char>()) != '\0';) text += letter;
    return text;
}

}  // namespace

bool JitDump::read_header() {
    constexpr uint32_t magic = 0x4a695444;
    constexpr uint32_t padding_of_v8 = 0xdeadbeef;
    std::array<uint32_t, 10> header = {};
    if (pread(file_.get(), header.data(), sizeof header, 0) != sizeof header || header[0] != magic) return false;
    offset_ = std::max<uint64_t>(header[2], sizeof header);
    is_from_v8_ = header[4] == padding_of_v8;
    return true;
}

void JitDump::read_new_records() {
    enum Kind : uint8_t { load, move, debug_info };
    // What follows a name is machine code, which is not needed.
    constexpr size_t longest_load = 4096;
    constexpr size_t longest_record = 16 << 20;
    struct stat status = {};
    if ((offset_ == 0 && !read_header()) || fstat(file_.get(), &status) != 0) return;
    struct {
        uint32_t kind;
        uint32_t size;
        uint64_t time;
    } header = {};
    std::vector<uint8_t> body;
    while (pread(file_.get(), &header, sizeof header, static_cast<off_t>(offset_)) == sizeof header &&
           header.size >= sizeof header && offset_ + header.size <= static_cast<uint64_t>(status.st_size)) {
        body.resize(std::min(header.size - sizeof header, header.kind == debug_info ? longest_record : longest_load));
        if (pread(file_.get(), body.data(), body.size(), static_cast<off_t>(offset_ + sizeof header)) < 0) return;
        offset_ += header.size;
        unwind::Cursor in({body.data(), body.size(), 0});
        if (header.kind == debug_info) take_lines(in);
        in.take(16);  // The ids of the process and the thread, and an address that repeats the next.
        if (header.kind == load) take_code(in);
        if (header.kind != move) continue;
        const auto from = in.fixed<uint64_t>();
        code_.move(from, in.fixed<uint64_t>());
    }
}

void JitDump::take_lines(unwind::Cursor in) {
    // V8 and LLVM add the size of the ELF header that perf puts before the code.
    constexpr uint64_t elf_header = 0x40;
    next_lines_ = {in.fixed<uint64_t>(), {}, {}};
    uint64_t first = next_lines_.start;
    for (auto left = in.fixed<uint64_t>(); left != 0 && in.more(); --left) {
        const auto address = in.fixed<uint64_t>();
        const auto line = in.fixed<uint32_t>();
        in.fixed<uint32_t>();
        const std::string file = take_text(in);
        if (next_lines_.lines.empty()) {
            next_lines_.file = file;
            if (is_from_v8_ || address == first + elf_header) first += elf_header;
        }
        // Nothing says what function another file's lines are in. The byte 0xff stands for the last file again.
        if (file == next_lines_.file || file == "\xff") next_lines_.lines.push_back({address - first, line});
    }
}

void JitDump::take_code(unwind::Cursor in) {
    const auto start = in.fixed<uint64_t>();
    const auto size = in.fixed<uint64_t>();
    in.fixed<uint64_t>();
    const std::string name = take_text(in);
    Lines own = next_lines_.start == start ? std::exchange(next_lines_, {}) : Lines();
    if (!name.empty()) code_.add(start, size, name, std::move(own.file), std::move(own.lines));
}

}  // namespace fulcrum::binary
