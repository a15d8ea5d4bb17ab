// Walks the frames of the HotSpot JVM, by the tables that it exports for debuggers. It needs none of the JVM's flags,
// and calls none of its code. Safe in a signal handler.
#pragma once

#include <string_view>

#include "unwind/space.h"
#include "wire/frame.h"

namespace fulcrum::unwind {

// Each field is the address of a static member, the offset of another, or the size of a type.
struct Hotspot {
    static constexpr const char* mark = "gHotSpotVMStructs";

    class Symbols {
    public:
        // 0 if the JVM's library does not export it.
        virtual uint64_t address_of(const char* name) const = 0;

    protected:
        ~Symbols() = default;
    };
    // Empty if its tables lack what a walk needs.
    static std::optional<Hotspot> read(Memory& memory, const Symbols& symbols);

    // Whether the address is in the code cache.
    bool holds(Memory& memory, uint64_t address) const;
    // The CodeBlob around it, or 0.
    uint64_t blob_at(Memory& memory, uint64_t address) const;
    uint64_t code_of(Memory& memory, uint64_t blob) const;
    // The address of a boolean flag, or 0.
    uint64_t flag_called(Memory& memory, std::string_view name) const;

    // Moves `registers` to the caller's frame. An interpreted `frame` is replaced by its method.
    bool step(Space& space, Registers& registers, wire::Frame& frame, bool was_running) const;

    uint64_t major_version, flags, flag_count, flag_size, flag_name, flag_address;
    uint64_t heaps, low_bound, high_bound, array_length, array_data;
    uint64_t heap_memory, heap_map, heap_shift, space_low, space_high, block_size, block_used;
    uint64_t interpreter, queue_buffer, queue_limit, call_stub_return;
    uint64_t blob_name, blob_frame_size, blob_frame_complete, blob_code_begin, blob_code_offset;
    uint64_t method_constants, constants_size;
    // Only for naming. Each version of the JVM has some of the first two rows.
    uint64_t blob_method, blob_compile_id, blob_places, blob_dependencies, blob_scopes, blob_metadata;
    uint64_t blob_immutable_data, blob_scopes_offset, blob_mutable_data, blob_relocation_size;
    uint64_t place_size, place_code, place_scope;
    uint64_t constants_pool, constants_flags, constants_code_size, constants_name;
    uint64_t pool_size, pool_class, pool_source, class_name, symbol_length, symbol_text;
};

}  // namespace fulcrum::unwind
