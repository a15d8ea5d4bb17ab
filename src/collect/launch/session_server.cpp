#include "collect/launch/session_server.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include <random>

#include "base/clock.h"
#include "base/failure.h"
#include "collect/machine.h"
#include "collect/proc.h"

namespace fulcrum::collect {
namespace {

constexpr size_t rings_per_group = 64;
constexpr size_t most_silent_connections = 1024;

wire::Ticket random_ticket() {
    std::random_device source;
    wire::Ticket ticket = {};
    for (const std::span<char> text : {std::span<char>(ticket.socket_name), std::span<char>(ticket.token)}) {
        for (char& letter : text) letter = "0123456789abcdef"[source() % 16];
    }
    return ticket;
}

// Whole groups of them.
size_t rings_within(uint64_t bytes, size_t stride) {
    const uint64_t rings = saturating_sub(bytes, wire::ring_offset(stride, 0)) / stride;
    return std::min<uint64_t>(rings / rings_per_group * rings_per_group, wire::max_rings);
}

uint64_t limit_on(decltype(RLIMIT_AS) resource) {
    rlimit limit = {};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

}  // namespace

void answer_about_plan(wire::Ring& ring, SharedRings rings) {
    wire::PlanAnswer& answer = ring.answer();
    std::tie(answer.first_ring, answer.rings) = rings;
    ++answer.given;
    raw_syscall(SYS_futex, &answer.given, FUTEX_WAKE, 1);
}

SessionServer::SessionServer(wire::TickSource source, Nanos period, bool causal, wire::SecondRing second_ring)
    : size_for_program_(causal || second_ring == wire::SecondRing::steps ? sizeof(wire::Session)
                                                                         : sizeof(wire::Control)),
      stride_(wire::ring_stride(second_ring)),
      ticks_(source, period),
      ticket_(random_ticket()) {
    create_memory();
    wire::Control& control = session_->control;
    control.tick_source = source;
    control.period = period;
    control.kernel_tick = kernel_tick();
    control.causal = causal;
    control.ring_stride = stride_;
    control.ring_count = ring_count_;
    control.network = listeners_.own_network();

    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&control.collector_present, &robust);
    pthread_mutex_lock(&control.collector_present);
}

SessionServer::~SessionServer() {
    pthread_mutex_unlock(&session_->control.collector_present);
    for (char* group : ring_groups_) {
        if (group != nullptr) munmap(group, rings_per_group * stride_);
    }
    munmap(session_, sizeof(wire::Session));
}

void SessionServer::create_memory() {
    void* memory = MAP_FAILED;
    // A file must fit `ulimit -f`. A segment need not, but is mapped whole for a moment, so it must fit `ulimit -v`.
    const size_t rings_in_file = rings_within(limit_on(RLIMIT_FSIZE), stride_);
    const size_t rings_in_segment = rings_within(limit_on(RLIMIT_AS) / 4, stride_);
    ring_count_ = std::max({rings_in_file, rings_in_segment, rings_per_group});
    if (ring_count_ == rings_in_file) {
        memory_ = Descriptor(memfd_create("fulcrum", MFD_CLOEXEC | MFD_ALLOW_SEALING));
        // Sealed, so that the program cannot shrink it and make us fault.
        if (ftruncate(memory_.get(), static_cast<off_t>(whole_size())) == 0 &&
            fcntl(memory_.get(), F_ADD_SEALS, F_SEAL_SHRINK) == 0) {
            memory = mmap(nullptr, sizeof(wire::Session), PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0);
        }
    } else {
        // Linux lets others attach a segment even after its removal.
        segment_ = shmget(IPC_PRIVATE, whole_size(), SHM_NORESERVE | 0600);
        memory = shmat(segment_, nullptr, 0);
        const int error = errno;
        shmctl(segment_, IPC_RMID, nullptr);
        errno = error;
        if (memory != MAP_FAILED) mremap(memory, whole_size(), sizeof(wire::Session), 0);
    }
    if (memory == MAP_FAILED)
        throw Failure("cannot set up shared memory: {}. Check `ulimit -v` and `ulimit -f`.", error_text());
    session_ = static_cast<wire::Session*>(memory);
}

void SessionServer::listen_where_asked(const std::function<bool(int)>& is_known, Nanos now) {
    wire::Control& control = session_->control;
    listeners_.close_idle(now);
    const uint32_t pleas = control.pleas_to_listen;
    if (pleas == control.pleas_answered) return;
    listeners_.follow(is_known, now);
    control.pleas_answered = pleas;
}

wire::Ring* SessionServer::ring(size_t index) {
    const size_t group = index / rings_per_group;
    if (group >= ring_groups_.size()) ring_groups_.resize(group + 1);
    if (ring_groups_[group] == nullptr)
        ring_groups_[group] =
            static_cast<char*>(wire::map_rings(session_, stride_, group * rings_per_group, rings_per_group));
    if (ring_groups_[group] == nullptr) return nullptr;
    return reinterpret_cast<wire::Ring*>(ring_groups_[group] + index % rings_per_group * stride_);
}

// Threads take the lowest free rings, so those past the last in use are seldom contested. Any claimed in vain stay so.
std::optional<SharedRings> SessionServer::share(std::span<const uint8_t> bytes) {
    constexpr uint32_t collectors_key = UINT32_MAX;
    wire::Control& control = session_->control;
    const auto count = static_cast<uint32_t>((bytes.size() + stride_ - 1) / stride_);
    auto first = static_cast<uint32_t>(rings_used());
    for (uint32_t index = first; index - first < count; ++index) {
        if (index == ring_count_) return std::nullopt;
        uint32_t free = 0;
        if (!control.ring_owners[index].compare_exchange_strong(free, collectors_key)) first = index + 1;
    }
    void* memory = map({first, count});
    if (memory == nullptr) return std::nullopt;
    std::memcpy(memory, bytes.data(), bytes.size());
    munmap(memory, count * stride_);
    return std::pair(first, count);
}

void SessionServer::add_to_poll(std::vector<pollfd>& watched) const {
    listeners_.add_to_poll(watched);
    for (const Descriptor& connection : connections_) watched.push_back({connection.get(), POLLIN, 0});
}

void SessionServer::admit(const std::function<void(const Arrival&)>& arrived) {
    listeners_.accept_into(connections_);
    // In order of connection, which puts a child's fork before its exec.
    std::erase_if(connections_, [&](const Descriptor& connection) { return greet(connection, arrived); });
    if (connections_.size() > most_silent_connections)
        connections_.erase(connections_.begin(), connections_.end() - most_silent_connections);
}

bool SessionServer::greet(const Descriptor& connection, const std::function<void(const Arrival&)>& arrived) {
    wire::Hello hello = {};
    const ssize_t size = recv(connection.get(), &hello, sizeof hello, 0);
    if (size < 0 && errno == EAGAIN) return false;
    ucred peer = {};
    socklen_t peer_size = sizeof peer;
    if (size != sizeof hello || hello.token != ticket_.token ||
        getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0) {
        return true;
    }
    ++arrivals_;
    Arrival arrival = {peer.pid,
                       hello.pid,
                       hello.key != 0 ? hello.key : ++session_->control.keys_issued,
                       hello.key == 0,
                       hello.key == 0 && is_traced(peer.pid),
                       read_clock()};
    if (arrival.after_exec && !arrival.traced) {
        // While it waits, since it may soon end or write over its arguments.
        arrival.command = read_command(peer.pid);
        wire::WelcomeMessage message;
        message.welcome = {arrival.key, segment_, size_for_program_, whole_size()};
        cmsghdr* attachment = CMSG_FIRSTHDR(&message.header);
        *attachment = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
        const int number = memory_.get();
        std::memcpy(CMSG_DATA(attachment), &number, sizeof number);
        if (!memory_) message.header.msg_controllen = 0;
        arrival.has_left = sendmsg(connection.get(), &message.header, MSG_NOSIGNAL) < 0;
    }
    arrived(arrival);
    return true;
}

}  // namespace fulcrum::collect
