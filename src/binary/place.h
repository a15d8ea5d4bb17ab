// What is known about an address, in the source's terms.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fulcrum::binary {

// Paths point into their module, and are empty where there is no debug info.
struct SourceFunction {
    std::string name;
    std::string_view file;
    uint32_t line = 0;
};

struct Place {
    const SourceFunction* function = nullptr;
    std::string_view file;
    uint32_t line = 0;
};

struct AddressRange {
    uint64_t start = 0;
    uint64_t end = 0;

    bool holds(uint64_t address) const { return address >= start && address < end; }
};

template <class Value>
class RangeIndex {
public:
    struct Entry {
        AddressRange range;
        Value value;
    };

    void add(AddressRange range, Value value) { entries_.push_back({range, std::move(value)}); }
    bool empty() const { return entries_.empty(); }

    // Call once, before `find`. Of ranges that start together, the one added last wins.
    void sort() {
        std::stable_sort(entries_.begin(), entries_.end(),
                         [](const Entry& a, const Entry& b) { return a.range.start < b.range.start; });
    }

    const Entry* find(uint64_t address) const {
        auto at = std::upper_bound(entries_.begin(), entries_.end(), address,
                                   [](uint64_t wanted, const Entry& entry) { return wanted < entry.range.start; });
        // Ranges seldom nest, and then not many.
        for (int tries = 0; tries < 8 && at != entries_.begin(); ++tries) {
            if ((--at)->range.holds(address)) return &*at;
        }
        return nullptr;
    }

private:
    std::vector<Entry> entries_;
};

}  // namespace fulcrum::binary
