#include "runtime/explain/call_steps.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "runtime/descriptor_name.h"
#include "runtime/thread.h"

namespace fulcrum::runtime {
namespace {

using wire::ChannelKind;

// What is known of a descriptor. One can be closed behind the wrappers' back, so that soon expires.
struct Known {
    uint64_t channel : 43;
    uint64_t is_named : 1;
    uint64_t descriptor : 12;  // Its bits above the table's.
    uint64_t era : 8;
};

std::array<std::atomic<Known>, 1024> known_descriptors;

std::atomic<Known>& slot_of(int descriptor) {
    return known_descriptors[static_cast<unsigned>(descriptor) % known_descriptors.size()];
}

uint64_t high_bits_of(int descriptor) { return static_cast<unsigned>(descriptor) / known_descriptors.size() % 4096; }

struct Address {
    sockaddr_storage storage = {};
    socklen_t size = sizeof storage;

    bool read(long call, int descriptor) { return raw_syscall(call, descriptor, &storage, &size) == 0; }
    bool has_port() const { return storage.ss_family == AF_INET || storage.ss_family == AF_INET6; }
    // It is in the same place in both.
    uint16_t port() const { return reinterpret_cast<const sockaddr_in&>(storage).sin_port; }

    // The same for a listener and for those that connect to it.
    uint64_t listener() const {
        if (has_port()) return wire::network_channel(0, port());
        const char* path = reinterpret_cast<const sockaddr_un&>(storage).sun_path;
        size_t length = saturating_sub(std::min<size_t>(size, sizeof(sockaddr_un)), offsetof(sockaddr_un, sun_path));
        // Only its last part, since one side may have a relative path.
        if (path[0] != '\0') length = std::find(path, path + length, '\0') - path;
        size_t start = length;
        while (start != 0 && path[start - 1] != '/') --start;
        return wire::channel_number(ChannelKind::socket, hash_bytes(path + start, length - start));
    }
};

constexpr uint32_t major_of(uint64_t device) { return device >> 8 & 0xfff; }

// Launchers read their children's output through pseudo-terminals. Which one is which is not known, so all count as
// one.
bool is_through_terminal(StepKind kind, uint64_t channel) {
    constexpr uint64_t masters = wire::channel_number(ChannelKind::device, 5 << 8 | 2);
    constexpr uint32_t major_of_slaves = 136;
    if (wire::kind_of_channel(channel) != ChannelKind::device) return false;
    return kind == StepKind::read ? channel == masters
                                  : kind == StepKind::write && major_of(channel) == major_of_slaves;
}

[[gnu::noinline]] uint64_t examine(int descriptor) {
    struct stat status = {};
    if (raw_syscall(SYS_fstat, descriptor, &status) != 0) return 0;
    const uint64_t own = wire::mixed(process.key, descriptor);
    if (S_ISFIFO(status.st_mode))
        return wire::channel_number(ChannelKind::pipe, wire::mixed(status.st_dev, status.st_ino));
    if (S_ISCHR(status.st_mode)) return wire::channel_number(ChannelKind::device, status.st_rdev);
    if (S_ISSOCK(status.st_mode)) {
        Address here;
        Address peer;
        if (here.read(SYS_getsockname, descriptor) && here.has_port() && peer.read(SYS_getpeername, descriptor))
            return wire::network_channel(here.port(), peer.port());
        return wire::channel_number(ChannelKind::socket, status.st_ino);
    }
    if ((status.st_mode & S_IFMT) != 0)
        return wire::channel_number(ChannelKind::file, wire::mixed(status.st_dev, status.st_ino));
    // All of these share one inode.
    itimerspec timer = {};
    const bool is_timer = raw_syscall(SYS_timerfd_gettime, descriptor, &timer) == 0;
    return wire::channel_number(is_timer ? ChannelKind::timer : ChannelKind::event, own);
}

// With no channel if that is not known.
Known recall(int descriptor, Nanos time) {
    constexpr Nanos era_length = 100 * millisecond;
    const Known fresh = {0, 0, high_bits_of(descriptor), time / era_length % 255 + 1};
    const Known known = slot_of(descriptor).load(std::memory_order_relaxed);
    return known.descriptor == fresh.descriptor && known.era == fresh.era ? known : fresh;
}

uint64_t channel_of(int descriptor, Nanos time) {
    Known known = recall(descriptor, time);
    if (known.channel != 0) return known.channel;
    known.channel = examine(descriptor);
    slot_of(descriptor).store(known, std::memory_order_relaxed);
    return known.channel;
}

// Only a channel that was waited for needs a name.
[[gnu::noinline]] void name(int descriptor, uint64_t channel) {
    Known known = slot_of(descriptor).load(std::memory_order_relaxed);
    if (known.is_named != 0 || !recording() || in_borrowed_memory()) return;
    known.is_named = 1;
    slot_of(descriptor).store(known, std::memory_order_relaxed);
    const InternalScope internal;
    DescriptorName found;
    found.read(descriptor);
    this_thread.block->ring->write(wire::ChannelNamed{channel, found.is_address}, found.bytes.data(), found.size);
}

// What this end reads is what the other end writes.
uint64_t channel_for(StepKind kind, int descriptor) {
    const StepLog* log = step_log();
    if (log == nullptr || kind == StepKind::poll) return 0;
    if (Address here; kind == StepKind::accept) return here.read(SYS_getsockname, descriptor) ? here.listener() : 0;
    const uint64_t channel = channel_of(descriptor, log->last);
    if (is_through_terminal(kind, channel)) return wire::channel_number(ChannelKind::event, 0);
    const bool is_reversed = kind == StepKind::read && wire::kind_of_channel(channel) == ChannelKind::network;
    return is_reversed ? wire::reverse_of(channel) : channel;
}

}  // namespace

void forget_descriptor(int descriptor) { slot_of(descriptor).store({}, std::memory_order_relaxed); }

void forget_descriptors() {
    for (std::atomic<Known>& known : known_descriptors) known.store({}, std::memory_order_relaxed);
}

// Asking what every descriptor is would double the cost of a close, so only one that has been used is a step.
void note_close(int descriptor, Site site) {
    const Known known = slot_of(descriptor).load(std::memory_order_relaxed);
    if (known.descriptor == high_bits_of(descriptor) && wire::is_stream(wire::kind_of_channel(known.channel)))
        note_step(StepKind::close, site, known.channel);
}

void note_socket_pair(const int* ends, Site site) {
    if (step_log() == nullptr) return;
    forget_descriptor(ends[0]);
    forget_descriptor(ends[1]);
    CallStep(StepKind::pair, site, examine(ends[0]), examine(ends[1])).end();
}

TransferStep::TransferStep(StepKind kind, int descriptor, Site site)
    : descriptor_(descriptor), step_(kind, site, channel_for(kind, descriptor)) {}

void TransferStep::end(long result) {
    const StepLog* log = step_.log();
    // A sandbox may have been set up meanwhile.
    if (log == nullptr || step_log() != log) return;
    const bool follows_wait = log->has_waited;
    const bool is_stream = wire::is_stream(wire::kind_of_channel(step_.object));
    if (result < 0) step_.flags |= step_flag::failed | (errno == EAGAIN ? step_flag::timed_out : 0);
    if (step_.kind == StepKind::accept && result >= 0) {
        forget_descriptor(static_cast<int>(result));
        step_.other = channel_of(static_cast<int>(result), log->last);
    } else {
        step_.amount = static_cast<uint32_t>(std::max(result, 0L));
    }
    // After a poll, the call tells what it waited for.
    const bool tells =
        result >= 0 && (is_stream || (follows_wait && wire::kind_of_channel(step_.object) != ChannelKind::file));
    tells ? step_.end() : step_.end_if_long();
    if (step_log() == log && ((tells && follows_wait) || (step_.flags & step_flag::blocked) != 0))
        name(descriptor_, step_.object);
}

void end_connecting(CallStep& step, int descriptor, const sockaddr* address, socklen_t size, int result) {
    if (step.log() == nullptr || step_log() == nullptr) return;
    if (result != 0 && errno != EINPROGRESS) {
        step.flags |= step_flag::failed;
        return step.end_if_long();
    }
    Address peer;
    peer.size = std::min<socklen_t>(size, sizeof peer.storage);
    std::memcpy(&peer.storage, address, peer.size);
    step.object = peer.listener();
    step.other = examine(descriptor);
    step.end();
    if (step_log() != nullptr && (step.flags & step_flag::blocked) != 0) name(descriptor, step.object);
    forget_descriptor(descriptor);
}

void end_opening(CallStep& step, int descriptor) {
    if (descriptor >= 0) forget_descriptor(descriptor);
    step.end_if_long();
}

}  // namespace fulcrum::runtime
