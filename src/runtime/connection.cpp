#include "runtime/connection.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/time.h>

#include <algorithm>
#include <cerrno>

#include "runtime/attach/gathering.h"
#include "runtime/descriptor_path.h"
#include "runtime/memory.h"
#include "runtime/process.h"
#include "runtime/stack_switches.h"
#include "runtime/thread.h"

namespace fulcrum::runtime {
namespace {

// Returns the connected socket, or minus an error number.
long call_collector() {
    const long socket = raw_syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (socket < 0) return socket;
    // A collector that is stopped must not hold the program up for long.
    const timeval patience = {.tv_sec = 2, .tv_usec = 0};
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
        raw_syscall(SYS_setsockopt, socket, SOL_SOCKET, option, &patience, sizeof patience);
    }
    const wire::SocketAddress collector(process.ticket);
    const long error = raw_syscall(SYS_connect, socket, &collector.address, collector.size);
    if (error != 0) raw_syscall(SYS_close, socket);
    return error != 0 ? error : socket;
}

// An abstract socket is seen only in its own network namespace, so the collector has to listen in this one too.
long call_from_any_network() {
    const long socket = call_collector();
    if (socket != -ECONNREFUSED) return socket;
    wire::Control& control = process.control();
    const uint32_t plea = ++control.pleas_to_listen;
    await_collector([&] { return control.pleas_answered < plea; });
    return call_collector();
}

// Closes the socket if it fails.
bool say_hello(long socket, uint32_t key) {
    if (socket < 0) return false;
    const wire::Hello hello = {process.ticket.token, process.pid, key};
    if (raw_syscall(SYS_sendto, socket, &hello, sizeof hello, MSG_NOSIGNAL, nullptr, 0) == sizeof hello) return true;
    raw_syscall(SYS_close, socket);
    return false;
}

// While no other thread runs. If the process has used up its descriptors, `work` is done by a passing thread with a
// copy of their table, in which it can make room.
template <class Work>
bool with_two_descriptors(Work work) {
    std::array<int, 2> pair = {};
    const long error = raw_syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, pair.data());
    if (error == 0) {
        raw_syscall(SYS_close, pair[0]);
        raw_syscall(SYS_close, pair[1]);
    }
    if (error != -EMFILE) return work();
    constexpr size_t stack_size = 16 * least_page_size;
    char* stack = map_private(stack_size);
    if (stack == nullptr) return false;
    struct Errand {
        Work& work;
        bool is_done;
    } errand = {work, false};
    const auto run = [](void* argument) {
        raw_syscall(SYS_close, 0);
        raw_syscall(SYS_close, 1);
        static_cast<Errand*>(argument)->is_done = static_cast<Errand*>(argument)->work();
    };
    const InternalScope internal;
    fulcrum_call_in_thread(&errand, run, stack + stack_size);
    raw_syscall(SYS_munmap, stack, stack_size);
    return errand.is_done;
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

// Whether the process at the other end is, by a signal or a debugger.
bool is_stopped(long socket) {
    ucred peer = {};
    socklen_t size = sizeof peer;
    raw_syscall(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    const long file =
        raw_syscall(SYS_openat, AT_FDCWD, numbered_path("/proc/", peer.pid, "/stat").data(), O_RDONLY | O_CLOEXEC);
    std::array<char, 64> text = {};
    raw_syscall(SYS_read, file, text.data(), text.size() - 2);
    raw_syscall(SYS_close, file);
    // The state follows the name's last parenthesis.
    const auto state = std::find(text.rbegin(), text.rend(), ')');
    return state != text.rend() && (state[-2] == 'T' || state[-2] == 't');
}

bool fetch_session() {
    const long socket = call_collector();
    if (!say_hello(socket, 0)) return false;
    wire::WelcomeMessage message;
    long received = -EINTR;
    // A collector that is only behind, as on a machine with thousands of threads, gets half a minute.
    for (int waits = 0;
         received == -EINTR || (received == -EAGAIN && ++waits < 15 && !process.is_gathered && !is_stopped(socket));)
        received = raw_syscall(SYS_recvmsg, socket, &message.header, MSG_CMSG_CLOEXEC);
    raw_syscall(SYS_close, socket);
    char* memory = received == sizeof message.welcome ? map_session(message) : nullptr;
    // Calls that an earlier recording began may still be waiting, and have the old address.
    if (memory != nullptr && process.session != nullptr) {
        const uint64_t size = message.welcome.size_to_map;
        memory =
            mapped_or_null(raw_syscall(SYS_mremap, memory, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, process.session));
    }
    if (memory == nullptr) return false;
    // Rings are second views of this mapping, so they too stay out of the program's core dumps.
    raw_syscall(SYS_madvise, memory, message.welcome.size_to_map, MADV_DONTDUMP);
    process.key = message.welcome.key;
    process.session = reinterpret_cast<wire::Session*>(memory);
    process.causal = process.control().causal ? &process.session->causal : nullptr;
    process.explains = process.control().explains;
    process.points = process.control().causal || process.explains ? &process.session->causal : nullptr;
    process.trace = process.control().trace.enabled ? &process.control().trace : nullptr;
    process.trace_stopped = process.control().trace.begins_stopped;
    mailbox.collector_present = &process.control().collector_present;
    mailbox.gathering.ticket = process.ticket;
    mailbox.is_in_use = 1;
    return true;
}

size_t size_of_session() { return process.points != nullptr ? sizeof(wire::Session) : sizeof(wire::Control); }

}  // namespace

bool join_run() { return with_two_descriptors(fetch_session); }

void let_go_of_session() {
    if (char* blank = map_private(size_of_session()))
        raw_syscall(SYS_mremap, blank, size_of_session(), size_of_session(), MREMAP_MAYMOVE | MREMAP_FIXED,
                    process.session);
}

bool announce_fork() {
    const bool is_heard = with_two_descriptors([] {
        const long socket = call_from_any_network();
        return say_hello(socket, process.key) && raw_syscall(SYS_close, socket) == 0;
    });
    if (!is_heard && process.control().recording()) ++process.control().children_unheard;
    return is_heard;
}

void ensure_collector_in_reach() {
    struct stat own = {};
    const bool is_known = raw_syscall(SYS_newfstatat, AT_FDCWD, "/proc/thread-self/ns/net", &own, 0) == 0;
    if (is_known && own.st_ino == process.control().network) return;
    if (const long socket = call_from_any_network(); socket >= 0) raw_syscall(SYS_close, socket);
}

wire::Ring* claim_ring() {
    wire::Control& control = process.control();
    for (uint32_t index = 0; index < std::min<size_t>(control.ring_count, wire::max_rings); ++index) {
        std::atomic<uint32_t>& owner = control.ring_owners[index];
        uint32_t free = 0;
        if (owner.load(std::memory_order_relaxed) != 0 || !owner.compare_exchange_strong(free, process.key)) continue;
        for (uint32_t used = control.rings_used;
             used <= index && !control.rings_used.compare_exchange_weak(used, index + 1);) {
        }
        // A view would inherit the lock that mlockall put on the session.
        raw_syscall(SYS_munlock, process.session, size_of_session());
        return static_cast<wire::Ring*>(wire::map_rings(process.session, control.ring_stride, index, 1));
    }
    return nullptr;
}

}  // namespace fulcrum::runtime
