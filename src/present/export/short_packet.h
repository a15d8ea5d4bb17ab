// Writes a protocol buffer of under 128 bytes: a message of numbers, whose last field is another such message.
//
// Nearly all of a Perfetto trace is these. Their lengths fit one byte, which a general library cannot know.
#pragma once

#include <array>

#include "recording/call_steps.h"

namespace fulcrum::present {

class ShortPacket {
public:
    explicit ShortPacket(uint32_t field) : outer_length_(open(field)) {}
    ShortPacket(const ShortPacket&) = delete;
    ShortPacket& operator=(const ShortPacket&) = delete;

    void add(uint32_t field, uint64_t value) {
        next_ = recording::put_number(recording::put_number(next_, field << 3), value);
    }
    void begin_inner(uint32_t field) { inner_length_ = open(field); }

    std::string_view finish() {
        for (char* length : {outer_length_, inner_length_}) *length = static_cast<char>(next_ - length - 1);
        return {bytes_.data(), next_};
    }

private:
    char* open(uint32_t field) {
        constexpr uint32_t has_length = 2;
        next_ = recording::put_number(next_, field << 3 | has_length);
        return next_++;
    }

    std::array<char, 128> bytes_;
    char* next_ = bytes_.data();
    char* outer_length_;
    char* inner_length_ = outer_length_;
};

}  // namespace fulcrum::present
