#include "unwind/hotspot.h"

#include <algorithm>
#include <array>

#include "cpu/hotspot_frames.h"

namespace fulcrum::unwind {
namespace {

// With no pointers, which every process would have to relocate. An empty field stands for the type's size.
struct Member {
    char type[20];
    char field[28];
    uint64_t Hotspot::*place;
};

constexpr Member members[] = {
    {"Abstract_VM_Version", "_vm_major_version", &Hotspot::major_version},
    {"JVMFlag", "flags", &Hotspot::flags},
    {"JVMFlag", "numFlags", &Hotspot::flag_count},
    {"JVMFlag", "", &Hotspot::flag_size},
    {"JVMFlag", "_name", &Hotspot::flag_name},
    {"JVMFlag", "_addr", &Hotspot::flag_address},
    {"CodeCache", "_heaps", &Hotspot::heaps},
    {"CodeCache", "_low_bound", &Hotspot::low_bound},
    {"CodeCache", "_high_bound", &Hotspot::high_bound},
    {"GrowableArrayBase", "_len", &Hotspot::array_length},
    {"GrowableArray<int>", "_data", &Hotspot::array_data},
    {"CodeHeap", "_memory", &Hotspot::heap_memory},
    {"CodeHeap", "_segmap", &Hotspot::heap_map},
    {"CodeHeap", "_log2_segment_size", &Hotspot::heap_shift},
    {"VirtualSpace", "_low", &Hotspot::space_low},
    {"VirtualSpace", "_high", &Hotspot::space_high},
    {"HeapBlock", "", &Hotspot::block_size},
    {"HeapBlock::Header", "_used", &Hotspot::block_used},
    {"AbstractInterpreter", "_code", &Hotspot::interpreter},
    {"StubQueue", "_stub_buffer", &Hotspot::queue_buffer},
    {"StubQueue", "_buffer_limit", &Hotspot::queue_limit},
    {"StubRoutines", "_call_stub_return_address", &Hotspot::call_stub_return},
    {"CodeBlob", "_name", &Hotspot::blob_name},
    {"CodeBlob", "_frame_size", &Hotspot::blob_frame_size},
    {"CodeBlob", "_frame_complete_offset", &Hotspot::blob_frame_complete},
    {"CodeBlob", "_code_begin", &Hotspot::blob_code_begin},
    {"CodeBlob", "_code_offset", &Hotspot::blob_code_offset},
    {"CodeBlob", "_mutable_data", &Hotspot::blob_mutable_data},
    {"CodeBlob", "_relocation_size", &Hotspot::blob_relocation_size},
    {"CompiledMethod", "_method", &Hotspot::blob_method},
    {"CompiledMethod", "_scopes_data_begin", &Hotspot::blob_scopes},
    {"nmethod", "_method", &Hotspot::blob_method},
    {"nmethod", "_compile_id", &Hotspot::blob_compile_id},
    {"nmethod", "_scopes_pcs_offset", &Hotspot::blob_places},
    {"nmethod", "_dependencies_offset", &Hotspot::blob_dependencies},
    {"nmethod", "_metadata_offset", &Hotspot::blob_metadata},
    {"nmethod", "_immutable_data", &Hotspot::blob_immutable_data},
    {"nmethod", "_scopes_data_offset", &Hotspot::blob_scopes_offset},
    {"PcDesc", "", &Hotspot::place_size},
    {"PcDesc", "_pc_offset", &Hotspot::place_code},
    {"PcDesc", "_scope_decode_offset", &Hotspot::place_scope},
    {"Method", "_constMethod", &Hotspot::method_constants},
    {"ConstMethod", "", &Hotspot::constants_size},
    {"ConstMethod", "_constants", &Hotspot::constants_pool},
    {"ConstMethod", "_flags", &Hotspot::constants_flags},
    {"ConstMethod", "_flags._flags", &Hotspot::constants_flags},
    {"ConstMethod", "_code_size", &Hotspot::constants_code_size},
    {"ConstMethod", "_name_index", &Hotspot::constants_name},
    {"ConstantPool", "", &Hotspot::pool_size},
    {"ConstantPool", "_pool_holder", &Hotspot::pool_class},
    {"ConstantPool", "_source_file_name_index", &Hotspot::pool_source},
    {"Klass", "_name", &Hotspot::class_name},
    {"Symbol", "_length", &Hotspot::symbol_length},
    {"Symbol", "_body", &Hotspot::symbol_text},
};

// Longer names are cut, and then match nothing.
class ShortText {
public:
    ShortText(Memory& memory, uint64_t address) {
        while (size_ < letters_.size() &&
               (letters_[size_] = static_cast<char>(memory.number_at(address + size_, 1))) != 0)
            ++size_;
    }
    bool operator==(std::string_view other) const { return std::string_view(letters_.data(), size_) == other; }

private:
    std::array<char, 32> letters_;
    size_t size_ = 0;
};

class JavaStep {
public:
    JavaStep(const Hotspot& java, Space& space, Registers& registers)
        : java_(java), stack_(space), memory_(space.memory()), registers_(registers) {}

    bool from_interpreter(wire::Frame& frame, bool was_running) {
        using namespace hotspot_frames;
        if (!has_frame(UINT32_MAX)) return false;
        const uint64_t base = registers_[frame_pointer];
        // Otherwise the frame is only being built.
        if (registers_[stack_pointer] <= base + bytecode_slot) {
            constexpr uint64_t indices = wire::python_module - wire::first_java_module;
            const uint64_t method = stack_.word_at(base + method_slot);
            const uint64_t first = memory_.word_at(method + java_.method_constants) + java_.constants_size;
            uint64_t index =
                was_running && registers_.has(bytecode_register) ? registers_[bytecode_register] - first : indices;
            if (index >= indices) index = stack_.word_at(base + bytecode_slot) - first;
            frame = {method, wire::first_java_module + (index < indices ? index : 0)};
        }
        // Compiled code has had its frame stretched for the arguments.
        const uint64_t callers_stack = stack_.word_at(base + callers_stack_slot);
        if (!return_within_java(base + 16, true)) return false;
        if (callers_stack - (base + 16) < largest_frame) registers_.set(stack_pointer, callers_stack);
        return true;
    }

    // It is how native code calls Java.
    bool from_call_stub() { return has_frame(largest_frame) && return_to(registers_[frame_pointer] + 16, true); }

    bool from_blob(uint64_t address, bool was_running) {
        const uint64_t blob = java_.blob_at(memory_, address);
        const uint64_t stack = registers_[stack_pointer];
        const uint64_t size = blob != 0 ? 8 * uint64_t{memory_.number_at(blob + java_.blob_frame_size, 4)} : 0;
        // A stub either has no frame, or a small one with a frame pointer.
        if (size == 0 || size > largest_frame) {
            return (was_running && return_as_called(stack)) ||
                   (has_frame(least_page_size) && return_within_java(registers_[frame_pointer] + 16, true));
        }
        if (was_running) {
            const auto complete = static_cast<int16_t>(memory_.number_at(blob + java_.blob_frame_complete, 2));
            const bool is_prologue = static_cast<int64_t>(address - java_.code_of(memory_, blob)) < complete;
            const uint64_t next = memory_.word_at(address);
            const uint64_t left = hotspot_frames::left_in_epilogue(next);
            const uint64_t made = is_prologue && hotspot_frames::fills_made_frame(next) ? size : 0;
            if ((is_prologue || left == 8) && return_as_called(stack + made)) return true;
            if ((is_prologue || left == 16) && return_within_java(stack + 16, true)) return true;
            // Only the last instruction of a prologue saves the frame pointer, in some of them.
            if (is_prologue) return return_within_java(stack + size, false);
        }
        return return_within_java(stack + size, true);
    }

private:
    static constexpr uint64_t largest_frame = 1 << 20;

    bool has_frame(uint64_t most) const {
        return registers_.has(frame_pointer) && registers_[frame_pointer] % 8 == 0 &&
               registers_[frame_pointer] - registers_[stack_pointer] < most;
    }

    uint64_t return_address_below(uint64_t cfa) { return without_signature(stack_.word_at(cfa - 8)); }

    // The return address is still where the call left it. So was the stack pointer, at `stack`.
    bool return_as_called(uint64_t stack) {
        if (!has_link_register) return return_within_java(stack + pushed_by_call, false);
        const uint64_t address = registers_.has(link_register) ? without_signature(registers_[link_register]) : 0;
        return java_.holds(memory_, address) && go_to(address, stack);
    }

    bool go_to(uint64_t address, uint64_t stack) {
        registers_.set(program_counter, address);
        registers_.set(stack_pointer, stack);
        registers_.keep_only(kept_by_calls);
        return address != 0;
    }

    bool return_within_java(uint64_t cfa, bool has_saved_frame_pointer) {
        return java_.holds(memory_, return_address_below(cfa)) && return_to(cfa, has_saved_frame_pointer);
    }

    bool return_to(uint64_t cfa, bool has_saved_frame_pointer) {
        if (has_saved_frame_pointer) registers_.set(frame_pointer, stack_.word_at(cfa - 16));
        return go_to(return_address_below(cfa), cfa);
    }

    const Hotspot& java_;
    Memory& stack_;
    Memory& memory_;
    Registers& registers_;
};

}  // namespace

std::optional<Hotspot> Hotspot::read(Memory& memory, const Symbols& symbols) {
    constexpr size_t most_entries = 10'000;
    const auto value_of = [&](const char* name) { return memory.word_at(symbols.address_of(name)); };
    Hotspot java = {};
    const auto read_table = [&](const char* table, const char* stride, const char* type_name, auto take) {
        const uint64_t step = value_of(stride);
        const uint64_t name = value_of(type_name);
        uint64_t entry = value_of(table);
        for (size_t i = 0; i < most_entries && memory.word_at(entry + name) != 0; ++i, entry += step) {
            const ShortText type(memory, memory.word_at(entry + name));
            for (const Member& member : members) {
                if (type == member.type) take(entry, member);
            }
        }
    };
    const uint64_t field = value_of("gHotSpotVMStructEntryFieldNameOffset");
    const uint64_t is_static = value_of("gHotSpotVMStructEntryIsStaticOffset");
    const uint64_t address = value_of("gHotSpotVMStructEntryAddressOffset");
    const uint64_t offset = value_of("gHotSpotVMStructEntryOffsetOffset");
    read_table(mark, "gHotSpotVMStructEntryArrayStride", "gHotSpotVMStructEntryTypeNameOffset",
               [&](uint64_t entry, const Member& member) {
                   if (ShortText(memory, memory.word_at(entry + field)) == member.field)
                       java.*member.place =
                           memory.word_at(entry + (memory.number_at(entry + is_static, 4) != 0 ? address : offset));
               });
    const uint64_t size = value_of("gHotSpotVMTypeEntrySizeOffset");
    read_table("gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride", "gHotSpotVMTypeEntryTypeNameOffset",
               [&](uint64_t entry, const Member& member) {
                   if (member.field[0] == '\0') java.*member.place = memory.word_at(entry + size);
               });
    const bool is_whole = std::ranges::count(std::array{java.heaps, java.low_bound, java.array_data, java.block_size,
                                                        java.interpreter, java.call_stub_return, java.blob_frame_size,
                                                        java.blob_method, java.constants_size, java.pool_size},
                                             0) == 0;
    return is_whole ? std::optional(java) : std::nullopt;
}

bool Hotspot::holds(Memory& memory, uint64_t address) const {
    return address >= memory.word_at(low_bound) && address < memory.word_at(high_bound);
}

// Each segment of a heap has a byte in its map, which says how far back to go towards the start of its block.
uint64_t Hotspot::blob_at(Memory& memory, uint64_t address) const {
    constexpr uint32_t most_heaps = 8;
    constexpr uint32_t free_segment = 0xff;
    constexpr size_t most_hops = 1000;
    const uint64_t array = memory.word_at(heaps);
    for (uint64_t i = 0; i < std::min(memory.number_at(array + array_length, 4), most_heaps); ++i) {
        const uint64_t heap = memory.word_at(memory.word_at(array + array_data) + 8 * i);
        const uint64_t low = memory.word_at(heap + heap_memory + space_low);
        if (address < low || address >= memory.word_at(heap + heap_memory + space_high)) continue;
        const uint32_t shift = memory.number_at(heap + heap_shift, 4) % 32;
        const uint64_t map = memory.word_at(heap + heap_map + space_low);
        uint64_t segment = (address - low) >> shift;
        for (size_t hops = 0; hops < most_hops; ++hops) {
            const uint32_t back = memory.number_at(map + segment, 1);
            if (back == free_segment || back > segment) return 0;
            const uint64_t block = low + (segment << shift);
            if (back == 0) return memory.number_at(block + block_used, 1) != 0 ? block + block_size : 0;
            segment -= back;
        }
    }
    return 0;
}

uint64_t Hotspot::code_of(Memory& memory, uint64_t blob) const {
    return blob_code_begin != 0 ? memory.word_at(blob + blob_code_begin)
                                : blob + memory.number_at(blob + blob_code_offset, 4);
}

uint64_t Hotspot::flag_called(Memory& memory, std::string_view name) const {
    const uint64_t first = memory.word_at(flags);
    for (uint64_t i = 0, count = memory.word_at(flag_count); i < count; ++i) {
        const uint64_t flag = first + i * flag_size;
        if (ShortText(memory, memory.word_at(flag + flag_name)) == name) return memory.word_at(flag + flag_address);
    }
    return 0;
}

bool Hotspot::step(Space& space, Registers& registers, wire::Frame& frame, bool was_running) const {
    Memory& memory = space.memory();
    JavaStep step(*this, space, registers);
    const uint64_t queue = memory.word_at(interpreter);
    if (frame.address - memory.word_at(queue + queue_buffer) < memory.number_at(queue + queue_limit, 4))
        return step.from_interpreter(frame, was_running);
    if (registers[program_counter] == memory.word_at(call_stub_return)) return step.from_call_stub();
    return step.from_blob(frame.address, was_running);
}

}  // namespace fulcrum::unwind
