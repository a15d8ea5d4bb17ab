// The file around the records: a header, then chunks. Numbers are little-endian.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace fulcrum::recording {

constexpr uint32_t format_version = 1;
// Of a file that holds other recordings: after its header, each one's size in 8 bytes and then the recording.
constexpr uint32_t bundle_version = 2;
constexpr std::array<char, 8> magic = {'\x89', 'f', 'u', 'l', 'c', 'r', 'u', 'm'};

struct FileHeader {
    std::array<char, 8> magic;
    uint32_t version;
};

// One zstd frame with a content size and a checksum follows.
struct ChunkHeader {
    uint32_t stream;
    uint32_t size;
    uint32_t check;

    static ChunkHeader of(uint32_t stream, uint32_t size) { return {stream, size, ~(size + (stream << 28))}; }
    bool sound() const { return check == of(stream, size).check; }
};

constexpr size_t largest_chunk = 64 << 20;

}  // namespace fulcrum::recording
