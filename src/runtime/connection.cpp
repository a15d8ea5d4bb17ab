#include "runtime/connection.h"

#include <sys/time.h>

#include <cerrno>

#include "runtime/process.h"

namespace fulcrum::runtime {
namespace {

// Returns the connected socket, or a negative number.
long say_hello(uint32_t key) {
    const long socket = raw_syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (socket < 0) return socket;
    // A collector that is stopped must not hold the program up for long.
    const timeval patience = {.tv_sec = 2, .tv_usec = 0};
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
        raw_syscall(SYS_setsockopt, socket, SOL_SOCKET, option, &patience, sizeof patience);
    }
    const wire::SocketAddress collector(process.ticket);
    const wire::Hello hello = {process.ticket.token, process.pid, key};
    if (raw_syscall(SYS_connect, socket, &collector.address, collector.size) == 0 &&
        raw_syscall(SYS_sendto, socket, &hello, sizeof hello, MSG_NOSIGNAL, nullptr, 0) == sizeof hello) {
        return socket;
    }
    raw_syscall(SYS_close, socket);
    return -1;
}

char* map_session(const wire::WelcomeMessage& message) {
    const uint64_t size = message.welcome.size_to_map;
    const cmsghdr* attachment = CMSG_FIRSTHDR(&message.header);
    if (attachment == nullptr) {
        char* whole = mapped_or_null(raw_syscall(SYS_shmat, message.welcome.segment, nullptr, 0));
        if (whole != nullptr) raw_syscall(SYS_mremap, whole, message.welcome.whole_size, size, 0);
        return whole;
    }
    int file = -1;
    std::memcpy(&file, CMSG_DATA(attachment), sizeof file);
    char* memory = mapped_or_null(raw_syscall(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    raw_syscall(SYS_close, file);
    return memory;
}

}  // namespace

bool join_run() {
    const long socket = say_hello(0);
    if (socket < 0) return false;
    wire::WelcomeMessage message;
    long received = -EINTR;
    while (received == -EINTR) received = raw_syscall(SYS_recvmsg, socket, &message.header, MSG_CMSG_CLOEXEC);
    raw_syscall(SYS_close, socket);
    char* memory = received == sizeof message.welcome ? map_session(message) : nullptr;
    if (memory == nullptr) return false;
    // Rings are second views of this mapping, so they too stay out of the program's core dumps.
    raw_syscall(SYS_madvise, memory, message.welcome.size_to_map, MADV_DONTDUMP);
    process.key = message.welcome.key;
    process.session = reinterpret_cast<wire::Session*>(memory);
    process.causal = process.control().causal ? &process.session->causal : nullptr;
    process.trace = process.control().trace.enabled ? &process.control().trace : nullptr;
    process.trace_stopped = process.control().trace.begins_stopped;
    return true;
}

bool announce_fork() {
    const long socket = say_hello(process.key);
    if (socket >= 0) raw_syscall(SYS_close, socket);
    return socket >= 0;
}

wire::Ring* claim_ring() {
    wire::Control& control = process.control();
    for (uint32_t index = 0; index < wire::max_rings; ++index) {
        std::atomic<uint32_t>& owner = control.ring_owners[index];
        uint32_t free = 0;
        if (owner.load(std::memory_order_relaxed) != 0 || !owner.compare_exchange_strong(free, process.key)) continue;
        for (uint32_t used = control.rings_used;
             used <= index && !control.rings_used.compare_exchange_weak(used, index + 1);) {
        }
        // A view would inherit the lock that mlockall put on the session.
        raw_syscall(SYS_munlock, process.session,
                    process.causal != nullptr ? sizeof(wire::Session) : sizeof(wire::Control));
        return static_cast<wire::Ring*>(wire::map_rings(process.session, control.ring_stride, index, 1));
    }
    return nullptr;
}

}  // namespace fulcrum::runtime
