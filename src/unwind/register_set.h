// The values of a processor's registers, as far as they are known.
#pragma once

#include <array>
#include <cstdint>

namespace fulcrum::unwind {

template <unsigned Count>
class RegisterSet {
public:
    bool has(uint64_t number) const { return number < Count && ((known_ >> number) & 1) != 0; }
    // One that has been forgotten keeps its last value.
    uint64_t operator[](uint64_t number) const { return values_[number]; }
    void set(unsigned number, uint64_t value) {
        values_[number] = value;
        known_ |= uint64_t{1} << number;
    }
    void forget(unsigned number) { keep_only(~(uint64_t{1} << number)); }
    void keep_only(uint64_t bits) { known_ &= bits; }

private:
    std::array<uint64_t, Count> values_ = {};
    uint64_t known_ = 0;
};

// A bit for each vector register whose lowest number is a denormal, when read as a float and as a double.
struct Denormals {
    uint16_t floats = 0;
    uint16_t doubles = 0;
};

}  // namespace fulcrum::unwind
