#include "runtime/causal/channels.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "runtime/process.h"

namespace fulcrum::runtime {
namespace {

// Whether a peer on this host is of the run may become known only later, so it is looked up each time.
enum class Peer : uint8_t { none, port, pid, pipe_end };

struct alignas(8) Channel {
    uint16_t descriptor;
    uint16_t era;  // A stream's descriptor is closed behind the wrappers' back, so what is known soon expires.
    uint16_t number;
    Peer peer;
    Waker waker;
};

std::array<std::atomic<Channel>, 1024> channels;
std::atomic<bool> world_was_met;

union Address {
    sockaddr_storage storage;
    sockaddr_in version_4;
    sockaddr_in6 version_6;
};

bool read_address(long call, int descriptor, Address& address) {
    socklen_t size = sizeof address;
    return raw_syscall(call, descriptor, &address, &size) == 0;
}

bool is_same_host(const Address& own, const Address& peer) {
    const bool is_old = own.storage.ss_family == AF_INET;
    const auto last_word = [&](const Address& address) {
        return is_old ? address.version_4.sin_addr.s_addr : address.version_6.sin6_addr.s6_addr32[3];
    };
    const bool has_old_form = is_old || IN6_IS_ADDR_V4MAPPED(&peer.version_6.sin6_addr);
    if (has_old_form) return last_word(own) == last_word(peer) || ntohl(last_word(peer)) >> 24 == IN_LOOPBACKNET;
    return std::memcmp(&own.version_6.sin6_addr, &peer.version_6.sin6_addr, sizeof(in6_addr)) == 0;
}

void examine_socket(int descriptor, Channel& channel) {
    Address own = {};
    Address peer = {};
    channel.waker = Waker::either;
    if (!read_address(SYS_getsockname, descriptor, own)) return;
    if (own.storage.ss_family == AF_UNIX) {
        ucred other = {};
        socklen_t size = sizeof other;
        raw_syscall(SYS_getsockopt, descriptor, SOL_SOCKET, SO_PEERCRED, &other, &size);
        if (read_address(SYS_getpeername, descriptor, peer) && other.pid != 0) channel.peer = Peer::pid;
        channel.number = static_cast<uint16_t>(other.pid);
    } else if (own.storage.ss_family == AF_INET || own.storage.ss_family == AF_INET6) {
        // The port is in the same place in both.
        process.causal->peers.ports.add(own.version_4.sin_port);
        if (!read_address(SYS_getpeername, descriptor, peer)) return;
        channel.waker = Waker::world;
        channel.number = peer.version_4.sin_port;
        if (is_same_host(own, peer)) channel.peer = Peer::port;
    }
}

// In a launched program, one without a name can only have been made inside the run.
void examine_pipe(int descriptor, uint64_t inode, Channel& channel) {
    struct statfs system = {};
    const long access = raw_syscall(SYS_fcntl, descriptor, F_GETFL) & O_ACCMODE;
    if (raw_syscall(SYS_fstatfs, descriptor, &system) != 0 ||
        (system.f_type == PIPEFS_MAGIC && !process.causal->peers.has_outer_pipes))
        return;
    const auto own_end = static_cast<uint16_t>(2 * inode + (access == O_RDONLY ? 0 : 1));
    process.causal->peers.pipe_ends.add(own_end);
    channel.number = own_end ^ 1;
    // With both ends in one descriptor, only the way in which a wait ends can tell.
    access == O_RDWR ? process.causal->peers.pipe_ends.add(channel.number) : void(channel.peer = Peer::pipe_end);
    channel.waker = Waker::either;
}

[[gnu::noinline]] void examine(int descriptor, Channel& channel) {
    struct stat status = {};
    itimerspec timer = {};
    if (raw_syscall(SYS_fstat, descriptor, &status) != 0) return;
    const auto& inherited = process.causal->peers.inherited_inodes;
    if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) || S_ISCHR(status.st_mode)) {
        channel.waker = Waker::disk;
    } else if (std::ranges::find(inherited, status.st_ino) != inherited.end() ||
               ((status.st_mode & S_IFMT) == 0 && raw_syscall(SYS_timerfd_gettime, descriptor, &timer) == 0)) {
        channel.waker = Waker::world;
    } else if (S_ISSOCK(status.st_mode)) {
        examine_socket(descriptor, channel);
    } else if (S_ISFIFO(status.st_mode)) {
        examine_pipe(descriptor, status.st_ino, channel);
    }
}

}  // namespace

Waker waker_of(int descriptor, Nanos time) {
    constexpr Nanos era_length = 100 * millisecond;
    const Channel wanted = {static_cast<uint16_t>(descriptor), static_cast<uint16_t>(time / era_length % 0xffff + 1), 0,
                            Peer::none, Waker::run};
    std::atomic<Channel>& known = channels[static_cast<unsigned>(descriptor) % channels.size()];
    Channel channel = known.load(std::memory_order_relaxed);
    if (channel.descriptor != wanted.descriptor || channel.era != wanted.era) {
        examine(descriptor, channel = wanted);
        known.store(channel, std::memory_order_relaxed);
    }
    const wire::Peers& peers = process.causal->peers;
    if (channel.peer == Peer::none) return channel.waker;
    const wire::SmallSet& of_run = channel.peer == Peer::port  ? peers.ports
                                   : channel.peer == Peer::pid ? peers.pids
                                                               : peers.pipe_ends;
    return of_run.has(channel.number) ? Waker::run : Waker::world;
}

void forget_channel(int descriptor) {
    if (process.causal != nullptr)
        channels[static_cast<unsigned>(descriptor) % channels.size()].store({}, std::memory_order_relaxed);
}

void note_world_met() {
    if (!talks_to_world()) world_was_met = true;
}

bool talks_to_world() { return world_was_met.load(std::memory_order_relaxed); }

}  // namespace fulcrum::runtime
