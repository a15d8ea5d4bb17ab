#include "runtime/plugins/redirection.h"

#include <algorithm>

#include "cpu/elf.h"
#include "runtime/plugins/dynamic_tables.h"

namespace fulcrum::runtime {
namespace {

struct Move {
    const char* name;
    uint64_t from;
    uint64_t to;
};

// Those of one library, in a mapping of their own.
struct Moves {
    Moves* earlier;
    size_t mapped_size;
    wire::Library library;
    size_t count;

    Move* list() { return reinterpret_cast<Move*>(this + 1); }
};

constinit Moves* latest_moves = nullptr;

class Rebinder {
public:
    explicit Rebinder(std::span<const Move> moves) : moves_(moves) {
        for (const Move& move : moves) {
            lowest_ = std::min(lowest_, move.from);
            highest_ = std::max(highest_, move.from);
        }
    }

    void rebind_slots(const DynamicTables& module) const {
        for (const bool of_calls : {true, false}) {
            for (const Elf64_Rela& relocation : module.relocations(of_calls)) {
                const uint64_t place = module.bias() + relocation.r_offset;
                if (relocates_to_address(ELF64_R_TYPE(relocation.r_info)) && place % 8 == 0)
                    rebind(module, *reinterpret_cast<uint64_t*>(place));
            }
        }
    }

    // A program that has been running has addresses from dlsym, and copies of its slots.
    void rebind_variables(const DynamicTables& module) const {
        // What comes later is most likely large arrays, which the scan would fault in.
        constexpr uint64_t most_zeroed = 256 << 10;
        for (const Elf64_Phdr& segment : module.segments()) {
            if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
            const uint64_t start = module.bias() + segment.p_vaddr;
            const uint64_t end = (start + std::min(segment.p_memsz, segment.p_filesz + most_zeroed)) / 8 * 8;
            for (uint64_t place = (start + 7) / 8 * 8; place < end;) {
                const uint64_t stop = std::min(end, place / least_page_size * least_page_size + least_page_size);
                for (const bool is_there = is_readable(place); is_there && place < stop; place += 8)
                    rebind(module, *reinterpret_cast<uint64_t*>(place));
                place = stop;
            }
        }
    }

private:
    void rebind(const DynamicTables& module, uint64_t& word) const {
        if (word < lowest_ || word > highest_) return;
        const auto move = std::ranges::find(moves_, word, &Move::from);
        if (move != moves_.end()) module.overwrite(word, move->to);
    }

    std::span<const Move> moves_;
    uint64_t lowest_ = UINT64_MAX;
    uint64_t highest_ = 0;
};

// What libc, the loader and a runtime keep in variables is their way to the real functions.
bool needs_originals(const DynamicTables& module) {
    return std::ranges::any_of(std::array{"gnu_get_libc_version", "__tls_get_addr", "fulcrum_trace_notes_v1"},
                               [&](const char* mark) { return module.symbol(mark) != nullptr; });
}

// OpenMP's offloading may have looked up a GPU's functions as it was loaded, which is before any plugin.
bool may_keep_addresses(const DynamicTables& module) {
    const std::string_view path = module.path();
    constexpr std::string_view name = "libomptarget";
    return process.is_gathered || std::search(path.begin(), path.end(), name.begin(), name.end()) != path.end();
}

void carry_out(const DynamicTables& library, std::span<const Move> moves) {
    for (const Move& move : moves) {
        library.for_each_symbol(move.name, [&](Elf64_Sym& symbol) {
            if (library.bias() + symbol.st_value == move.from)
                library.overwrite(symbol.st_value, move.to - library.bias());
        });
    }
    const Rebinder rebinder(moves);
    for_each_module([&](const dl_phdr_info& one) {
        const DynamicTables module(one);
        rebinder.rebind_slots(module);
        if (may_keep_addresses(module) && module.bias() != library.bias() && !needs_originals(module))
            rebinder.rebind_variables(module);
        return false;
    });
}

}  // namespace

void redirect(wire::Library library, std::span<const wire::Redirection> functions) {
    const auto tables = DynamicTables::at(library);
    const size_t size = sizeof(Moves) + functions.size() * sizeof(Move);
    auto* moves = reinterpret_cast<Moves*>(tables ? map_private(size) : nullptr);
    if (moves == nullptr) return;
    *moves = {latest_moves, size, library, 0};
    for (const wire::Redirection& function : functions) {
        const Elf64_Sym* symbol = tables->symbol(function.name);
        if (symbol != nullptr && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            moves->list()[moves->count++] = {function.name, tables->bias() + symbol->st_value,
                                             reinterpret_cast<uint64_t>(function.wrapper)};
    }
    carry_out(*tables, {moves->list(), moves->count});
    process.is_injected ? void(latest_moves = moves) : void(raw_syscall(SYS_munmap, moves, size));
}

void undo_redirections() {
    while (Moves* moves = latest_moves) {
        const std::span list(moves->list(), moves->count);
        for (Move& move : list) std::swap(move.from, move.to);
        if (const auto tables = DynamicTables::at(moves->library)) carry_out(*tables, list);
        latest_moves = moves->earlier;
        raw_syscall(SYS_munmap, moves, moves->mapped_size);
    }
}

}  // namespace fulcrum::runtime
