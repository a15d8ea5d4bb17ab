#include "unwind/python_layout.h"

#include <algorithm>
#include <array>
#include <bit>

namespace fulcrum::unwind {
namespace {

using Offsets = std::array<uint16_t, sizeof(PythonLayout) / sizeof(uint16_t)>;

// From each version's internal headers, by offsetof. From 3.13 on, _PyRuntime begins with a table of offsets, and these
// say where in that table each one stands.
constexpr std::array<Offsets, 5> rows = {{
    {40, 0, 16, 8, 160, 56, 48, 32, 56, 68, 112, 128, 136, 72, 184, 0, 0, 16, 11},
    {40, 0, 72, 8, 144, 56, 8, 0, 56, 70, 112, 128, 136, 68, 192, 0, 0, 16, 12},
    {40, 64, 72, 168, 200, 184, 232, 240, 248, 264, 280, 296, 304, 312, 344, 0, 0, 352, 13},
    {40, 64, 72, 192, 224, 208, 256, 264, 272, 288, 320, 336, 344, 352, 384, 304, 392, 400, 14},
    {40, 64, 72, 192, 248, 208, 320, 328, 336, 352, 384, 400, 408, 416, 448, 368, 456, 464, 15},
}};

}  // namespace

bool is_known_python(unsigned minor_version) {
    return std::ranges::count(rows, minor_version, [](const Offsets& row) { return row.back(); }) != 0;
}

std::optional<PythonLayout> python_layout(uint64_t version, const void* runtime) {
    constexpr uint64_t final_release = 0xf;
    constexpr uint64_t release_candidate = 0xc;
    const uint64_t level = version >> 4 & 0xf;
    for (Offsets row : rows) {
        // Layouts change until the first release candidate.
        if (version >> 16 != (3U << 8 | row.back()) || (level != final_release && level != release_candidate)) continue;
        if (row.back() < 13) return std::bit_cast<PythonLayout>(row);
        const auto* table = static_cast<const uint64_t*>(runtime);
        for (size_t i = 0; i + 1 < row.size(); ++i)
            row[i] = row[i] != 0 ? static_cast<uint16_t>(table[row[i] / sizeof *table]) : 0;
        return std::bit_cast<PythonLayout>(row);
    }
    return std::nullopt;
}

}  // namespace fulcrum::unwind
