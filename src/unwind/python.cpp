#include "unwind/python.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "wire/basics.h"

namespace fulcrum::unwind {
namespace {

// From the end of an object's header.
constexpr int64_t object_type = -8;
constexpr int64_t object_length = 0;
constexpr int64_t bytes_content = 16;
constexpr int64_t string_state = 16;

// The lists may change while they are read, and so may have no end.
constexpr size_t most_links = 1 << 14;
constexpr uint64_t first_owner_of_marks = 3;

uint64_t field_of(const PythonLayout& layout, Memory& memory, uint64_t object, int64_t field) {
    return memory.word_at(object + layout.object_header + field);
}

// Its kind is in bits 2 to 4, and then come `compact` and `ascii`.
uint64_t state_of(const PythonLayout& layout, Memory& memory, uint64_t string) {
    const bool has_byte_for_interned = layout.is_free_threaded() && layout.minor_version >= 14;
    return field_of(layout, memory, string, string_state) >> (has_byte_for_interned ? 6 : 0);
}

uint64_t letters_of(const PythonLayout& layout, uint64_t string, uint64_t state) {
    const bool is_ascii = (state >> 6 & 1) != 0;
    return string + layout.object_header + (layout.minor_version == 11 ? is_ascii ? 32 : 56 : is_ascii ? 24 : 40);
}

uint64_t mixed(uint64_t hash, uint64_t word) { return (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + word; }

// Of its length, and of about its last `most` bytes.
uint64_t hash_of_string(const PythonLayout& layout, Memory& memory, uint64_t string, uint64_t most) {
    const uint64_t state = state_of(layout, memory, string);
    const uint64_t size = field_of(layout, memory, string, object_length) * (state >> 2 & 7);
    const uint64_t start = letters_of(layout, string, state);
    uint64_t hash = size;
    for (uint64_t at = saturating_sub(size, most) / 8 * 8; (state >> 5 & 1) != 0 && at < size; at += 8)
        hash = mixed(hash, memory.word_at(start + at) << (8 * saturating_sub(at + 8, size)));
    return hash;
}

class Weaver {
public:
    Weaver(const Python& python, Memory& memory, const NativeStack& native, CodeNumbers& numbers, std::span<Frame> into)
        : python_(python), layout_(python.layout), memory_(memory), native_(native), numbers_(numbers), into_(into) {}

    // Each call of the interpreter's loop runs a group of frames, and keeps a mark of it on the native stack.
    Walk weave(uint64_t thread_state) {
        const bool marks_are_frames = layout_.minor_version != 11;
        uint64_t mark = memory_.word_at(thread_state + layout_.thread_frame);
        uint64_t frame = innermost_frame(python_, memory_, thread_state);
        // As 3.12 enters its loop, that frame is whatever lay on the stack, and may lead round in a circle.
        uint64_t passed = 0;
        for (size_t links = 0; frame != 0 && frame != passed && links < most_links && depth_ < into_.size(); ++links) {
            if (std::has_single_bit(links)) passed = frame;
            // In 3.11 the same byte is `is_entry`.
            const uint64_t owner = memory_.number_at(frame + layout_.frame_owner, 1);
            const bool ends_group = owner >= (marks_are_frames ? first_owner_of_marks : 1);
            if (!(marks_are_frames && ends_group)) add_python(frame);
            if (ends_group) end_group(marks_are_frames ? frame : std::exchange(mark, memory_.word_at(mark + 16)));
            frame = memory_.word_at(frame + layout_.frame_previous);
        }
        add_native_below(UINT64_MAX);
        return {depth_, depth_ == into_.size() ? WalkEnd::too_deep : native_.end};
    }

private:
    void add_python(uint64_t frame) {
        const uint64_t code = code_of_frame(python_, memory_, frame);
        const uint64_t identity = identity_of(python_, memory_, code);
        const uint64_t number = identity != 0 ? numbers_.number_of(code, identity) : 0;
        if (number == 0) return;
        into_[depth_++] = {number << wire::instruction_bits | instruction_of_frame(python_, memory_, frame),
                           wire::python_module};
        if (python_.hides_own_code && hidden_ == wire::python_module) hidden_ = native_.interpreter;
    }

    void end_group(uint64_t mark) {
        const size_t group_end = depth_;
        if (group_end == group_start_) return;
        add_native_below(mark);
        std::rotate(into_.data() + group_start_, into_.data() + group_end, into_.data() + depth_);
        group_start_ = depth_;
    }

    void add_native_below(uint64_t mark) {
        for (; taken_ < native_.frames.size() && depth_ < into_.size(); ++taken_) {
            const uint64_t top = taken_ + 1 < native_.frames.size() ? native_.stack_pointers[taken_ + 1] : UINT64_MAX;
            if (top > mark) return;
            if (native_.frames[taken_].module != hidden_) into_[depth_++] = native_.frames[taken_];
        }
    }

    const Python& python_;
    const PythonLayout& layout_;
    Memory& memory_;
    const NativeStack& native_;
    CodeNumbers& numbers_;
    std::span<Frame> into_;
    size_t depth_ = 0;
    size_t group_start_ = 0;
    size_t taken_ = 0;
    uint16_t hidden_ = wire::python_module;
};

}  // namespace

size_t read_string(const PythonLayout& layout, Memory& memory, uint64_t string, std::span<char> into) {
    const uint64_t state = state_of(layout, memory, string);
    const unsigned width = state >> 2 & 7;
    const bool is_compact = (state >> 5 & 1) != 0;
    if (!is_compact || width == 0 || width > 4) return 0;
    const uint64_t start = letters_of(layout, string, state);
    size_t size = 0;
    for (uint64_t i = 0, length = field_of(layout, memory, string, object_length);
         i < length && size + 4 <= into.size(); ++i) {
        const uint64_t letter = memory.number_at(start + i * width, width);
        // How Python keeps a byte of a path that is not UTF-8 (PEP 383).
        const bool is_raw_byte = letter >= 0xdc80 && letter <= 0xdcff;
        const unsigned more = letter < 0x80 || is_raw_byte ? 0 : letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
        into[size++] = static_cast<char>((more != 0 ? 0xff80 >> more : 0) | letter >> 6 * more);
        for (unsigned left = more; left-- > 0;) into[size++] = static_cast<char>(0x80 | (letter >> 6 * left & 0x3f));
    }
    return size;
}

uint64_t PythonCode::key() const { return hash_bytes(this, size()); }

uint64_t identity_of(const Python& python, Memory& memory, uint64_t code) {
    if (field_of(python.layout, memory, code, object_type) != python.code_type) return 0;
    const PythonLayout& layout = python.layout;
    uint64_t identity = code + memory.number_at(code + layout.code_first_line, 4);
    for (const uint16_t field : {layout.code_name, layout.code_file, layout.code_lines})
        identity = mixed(identity, memory.word_at(code + field));
    // Code that is made and dropped in a loop gets the same addresses every time.
    identity = mixed(identity, hash_of_string(layout, memory, memory.word_at(code + layout.code_name), 64));
    identity = mixed(identity, hash_of_string(layout, memory, memory.word_at(code + layout.code_file), 8));
    return identity * 0x9e3779b97f4a7c15 | 1;
}

bool read_code(const Python& python, Memory& memory, uint64_t code, PythonCode& into) {
    constexpr size_t longest_string = 1024;
    const PythonLayout& layout = python.layout;
    const std::span<char> text = into.text;
    into.first_line = static_cast<uint32_t>(memory.number_at(code + layout.code_first_line, 4));
    into.name_size = read_string(layout, memory, memory.word_at(code + layout.code_name), text.first(longest_string));
    into.file_size = read_string(layout, memory, memory.word_at(code + layout.code_file),
                                 text.subspan(into.name_size, longest_string));
    const std::span<char> rest = text.subspan(into.name_size + into.file_size);
    const uint64_t lines = memory.word_at(code + layout.code_lines);
    into.lines_size = std::min<uint64_t>(field_of(layout, memory, lines, object_length), rest.size());
    for (size_t i = 0; i < into.lines_size; ++i)
        rest[i] = static_cast<char>(memory.number_at(lines + layout.object_header + bytes_content + i, 1));
    return into.name_size != 0;
}

uint64_t find_thread_state(const Python& python, Memory& memory, uint64_t tid) {
    const PythonLayout& layout = python.layout;
    uint64_t interpreter = memory.word_at(python.runtime + layout.runtime_interpreters);
    uint64_t found = 0;
    for (size_t links = 0; interpreter != 0 && links < most_links; ++links) {
        uint64_t thread = memory.word_at(interpreter + layout.interpreter_threads);
        // The newest come first, and have their creator's id until they start.
        for (; thread != 0 && links < most_links; thread = memory.word_at(thread + layout.thread_next), ++links) {
            if (memory.word_at(thread + layout.thread_id) == tid) found = thread;
        }
        interpreter = memory.word_at(interpreter + layout.interpreter_next);
    }
    return found;
}

uint64_t innermost_frame(const Python& python, Memory& memory, uint64_t thread_state) {
    const uint64_t field = memory.word_at(thread_state + python.layout.thread_frame);
    return python.layout.minor_version >= 13 ? field
                                             : memory.word_at(field + (python.layout.minor_version == 11 ? 8 : 0));
}

uint64_t calling_frame(const Python& python, Memory& memory, uint64_t frame) {
    const PythonLayout& layout = python.layout;
    for (size_t links = 0; links < most_links; ++links) {
        frame = memory.word_at(frame + layout.frame_previous);
        if (frame == 0 || layout.minor_version == 11 ||
            memory.number_at(frame + layout.frame_owner, 1) < first_owner_of_marks)
            return frame;
    }
    return 0;
}

uint64_t code_of_frame(const Python& python, Memory& memory, uint64_t frame) {
    constexpr uint64_t tag_bits = 3;
    return memory.word_at(frame + python.layout.frame_code) & ~tag_bits;
}

uint32_t instruction_of_frame(const Python& python, Memory& memory, uint64_t frame) {
    const PythonLayout& layout = python.layout;
    const uint64_t code = code_of_frame(python, memory, frame);
    // Without the GIL, each thread runs a copy of the bytecode. The first copy is the code object's own.
    const uint64_t copy = layout.code_copies != 0 ? memory.number_at(frame + layout.frame_copy, 4) : 0;
    const uint64_t first = copy == 0 ? code + layout.code_instructions
                                     : memory.word_at(memory.word_at(code + layout.code_copies) + 8 + 8 * copy);
    const uint64_t index = saturating_sub(memory.word_at(frame + layout.frame_instruction), first) / sizeof(uint16_t);
    return std::min<uint64_t>(index, (1 << wire::instruction_bits) - 1);
}

Walk weave(const Python& python, Memory& memory, uint64_t thread_state, const NativeStack& native, CodeNumbers& numbers,
           std::span<Frame> into) {
    return Weaver(python, memory, native, numbers, into).weave(thread_state);
}

}  // namespace fulcrum::unwind
