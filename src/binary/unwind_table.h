// A file's .eh_frame, searchable by address from any thread. It also gives the bounds of functions that have no symbol.
#pragma once

#include "binary/go_table.h"
#include "unwind/eh_frame.h"

namespace fulcrum::binary {

class UnwindTable {
public:
    explicit UnwindTable(const ElfFile& file);

    std::optional<unwind::FrameEntry> find(uint64_t address) const;

    // The code that each entry covers.
    std::vector<AddressRange> ranges() const;

    // Go's functions have no entries. Null in a file that has none of them.
    const GoTable* go() const { return go_ ? &*go_ : nullptr; }

private:
    std::optional<GoTable> go_;
    unwind::Bytes bytes_;
    uint64_t header_ = 0;
    // Function start and entry address, for files such as static programs that have no .eh_frame_hdr.
    std::vector<std::pair<uint64_t, uint64_t>> index_;
};

}  // namespace fulcrum::binary
