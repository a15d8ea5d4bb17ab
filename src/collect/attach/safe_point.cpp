#include "collect/attach/safe_point.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "binary/symbol_table.h"
#include "collect/naming/modules.h"
#include "collect/remote/remote_memory.h"
#include "unwind/walker.h"
#include "wire/events.h"

namespace fulcrum::collect {

class SafePoints::Space final : public unwind::Space {
public:
    Space(const std::vector<Known>& known, int tid) : known_(known), memory_(tid) {}

    unwind::Code locate(uint64_t address) override {
        for (size_t i = 0; i < known_.size(); ++i) {
            const MappedFile& file = known_[i].mapped;
            if (address >= file.code.start && address < file.code.end)
                return {static_cast<uint16_t>(i + 1), file.bias, file.bias};
        }
        return {};
    }

    std::optional<unwind::FrameEntry> find_entry(const unwind::Code& code, uint64_t address) override {
        return known_[code.module - 1].table->find(address);
    }

private:
    bool read_elsewhere(uint64_t address, uint64_t& value) override { return memory_.read(address, value); }

    const std::vector<Known>& known_;
    RemoteMemory memory_;
};

SafePoints::SafePoints(const Target& target, const std::vector<MappedFile>& files) : target_(target) {
    for (const MappedFile& mapped : files) {
        const bool has_allocator = !mapped.is_libc() && binary::exported_symbol(*mapped.file, "malloc").has_value();
        known_.push_back({mapped, std::make_unique<binary::UnwindTable>(*mapped.file),
                          has_allocator || mapped.path.starts_with(injected_runtime)});
        for (const char* name : {"fork", "dl_iterate_phdr"}) {
            if (const auto code = mapped.is_libc() ? binary::exported_symbol(*mapped.file, name) : std::nullopt)
                locking_.push_back({mapped.bias + code->start, mapped.bias + code->end});
        }
    }
}

HaltedThread* SafePoints::choose(const std::vector<HaltedThread*>& threads, bool trusts_short_walks) {
    HaltedThread* chosen = nullptr;
    for (HaltedThread* thread : threads) {
        const Standing standing = standing_of(*thread, trusts_short_walks);
        if (standing == Standing::locking) return nullptr;
        // Signals for the process should go on reaching its first thread.
        if (standing == Standing::safe && (chosen == nullptr || chosen->tid() == target_.pid())) chosen = thread;
    }
    return chosen;
}

SafePoints::Standing SafePoints::standing_of(const HaltedThread& thread, bool trusts_short_walks) {
    std::array<wire::Frame, wire::max_frames> frames;
    Space space(known_, target_.some_thread());
    const unwind::Walk walk = unwind::walk(thread.registers(), space, *cache_, frames);
    bool is_safe = walk.end == unwind::WalkEnd::outermost || trusts_short_walks;
    // An allocator waits for its locks with the plain operation, and conditions and joins use the other.
    const bool awaits_lock =
        thread.system_call() == SYS_futex && (thread.argument(1) & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET;
    // One whose wait has only just ended holds no more than it did.
    const bool is_idle = (thread.is_waiting() || thread.system_call() == SYS_futex) && !awaits_lock;
    for (size_t i = 0; i < walk.depth; ++i) {
        if (frames[i].module == 0) continue;
        const Known& known = known_[frames[i].module - 1];
        const uint64_t address = known.mapped.bias + frames[i].address;
        const auto holds = [=](const binary::AddressRange& code) {
            return address >= code.start && address < code.end;
        };
        if (known.mapped.is_loader() || std::ranges::any_of(locking_, holds)) return Standing::locking;
        if (uint64_t code = 0; i != 0 && space.read(address + 1, code) && unwind::returns_from_signal(code))
            is_safe = false;
        if (!is_idle && (known.may_hold_locks || (i == 0 && known.mapped.is_libc()))) is_safe = false;
    }
    return is_safe ? Standing::safe : Standing::unsafe;
}

}  // namespace fulcrum::collect
