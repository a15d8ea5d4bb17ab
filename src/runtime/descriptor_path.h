#pragma once

#include <array>
#include <cstring>

namespace fulcrum::runtime {

using DescriptorPath = std::array<char, 32>;

inline DescriptorPath numbered_path(const char* start, unsigned number, const char* rest = "") {
    DescriptorPath path = {};
    size_t end = std::strlen(start);
    std::memcpy(path.data(), start, end);
    for (unsigned left = number; left >= 10; left /= 10) ++end;
    std::memcpy(&path[end + 1], rest, std::strlen(rest));
    do {
        path[end--] = static_cast<char>('0' + number % 10);
    } while ((number /= 10) != 0);
    return path;
}

inline DescriptorPath path_of_descriptor(unsigned descriptor) { return numbered_path("/proc/self/fd/", descriptor); }

}  // namespace fulcrum::runtime
