// Finds a stopped thread that may call dlopen, which allocates and takes the loader's lock.
#pragma once

#include "binary/unwind_table.h"
#include "collect/attach/halted_thread.h"
#include "collect/attach/target.h"

namespace fulcrum::collect {

class SafePoints {
public:
    SafePoints(const Target& target, const std::vector<MappedFile>& files);

    // Null if there is none now. Unless it `trusts_short_walks`, a stack that cannot be followed to its end does not
    // count.
    HaltedThread* choose(const std::vector<HaltedThread*>& threads, bool trusts_short_walks);

private:
    class Space;
    struct Known {
        const MappedFile& mapped;
        std::unique_ptr<binary::UnwindTable> table;
        bool may_hold_locks;  // It has an allocator, or is one of fulcrum's.
    };

    // One that is `locking` may have the loader's lock, and be waiting for one that the chosen thread has.
    enum class Standing : uint8_t { safe, unsafe, locking };
    Standing standing_of(const HaltedThread& thread, bool trusts_short_walks);

    const Target& target_;
    std::vector<Known> known_;
    std::vector<binary::AddressRange> locking_;  // libc's functions that call the program with locks held.
    std::unique_ptr<unwind::RuleCache> cache_ = std::make_unique<unwind::RuleCache>();
};

}  // namespace fulcrum::collect
