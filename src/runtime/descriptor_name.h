#pragma once

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>

#include "runtime/descriptor_path.h"
#include "wire/syscall.h"

namespace fulcrum::runtime {

// What a descriptor leads to: the sockaddr of a socket's peer, or else a path.
struct DescriptorName {
    std::array<char, 512> bytes;
    size_t size = 0;
    bool is_address = false;

    void read(int descriptor) {
        socklen_t length = sizeof(sockaddr_storage);
        is_address = raw_syscall(SYS_getpeername, descriptor, bytes.data(), &length) == 0;
        size = is_address ? std::min<size_t>(length, sizeof(sockaddr_storage))
                          : std::max(0L, raw_syscall(SYS_readlinkat, AT_FDCWD, path_of_descriptor(descriptor).data(),
                                                     bytes.data(), bytes.size()));
    }
};

}  // namespace fulcrum::runtime
