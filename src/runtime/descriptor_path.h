#pragma once

#include <array>
#include <cstring>

namespace fulcrum::runtime {

using DescriptorPath = std::array<char, 32>;

inline DescriptorPath path_of_descriptor(unsigned descriptor) {
    DescriptorPath path = {"/proc/self/fd/"};
    size_t end = std::strlen(path.data());
    for (unsigned rest = descriptor; rest >= 10; rest /= 10) ++end;
    do {
        path[end--] = static_cast<char>('0' + descriptor % 10);
    } while ((descriptor /= 10) != 0);
    return path;
}

}  // namespace fulcrum::runtime
