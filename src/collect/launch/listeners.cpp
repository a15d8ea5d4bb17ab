#include "collect/launch/listeners.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/failure.h"
#include "collect/proc.h"

namespace fulcrum::collect {
namespace {

uint64_t inode_of(const std::string& path) {
    struct stat status = {};
    return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

int unbound_socket() { return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }

bool listen_at(const Descriptor& socket, const wire::SocketAddress& address) {
    return socket && bind(socket.get(), reinterpret_cast<const sockaddr*>(&address.address), address.size) == 0 &&
           listen(socket.get(), SOMAXCONN) == 0;
}

// A socket belongs to the namespace in which it is made. An ordinary user gets in by way of the user namespace that
// owns it, which a process with threads may not enter. So a child that shares our descriptors makes the socket.
Descriptor socket_in(const std::string& network_path) {
    const Descriptor network(open(network_path.c_str(), O_RDONLY | O_CLOEXEC));
    const Descriptor owner(ioctl(network.get(), NS_GET_USERNS));
    struct Errand {
        int network;
        int owner;
        int socket = -1;
    } errand = {network.get(), owner.get()};
    const auto run = [](void* argument) {
        Errand& own = *static_cast<Errand*>(argument);
        if (setns(own.network, CLONE_NEWNET) == 0 ||
            (setns(own.owner, CLONE_NEWUSER) == 0 && setns(own.network, CLONE_NEWNET) == 0))
            own.socket = unbound_socket();
        return 0;
    };
    std::vector<char> stack(1 << 16);
    const int child = clone(run, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | CLONE_FILES, &errand);
    if (child > 0) waitpid(child, nullptr, __WCLONE);
    return Descriptor(errand.socket);
}

// A child that has yet to say hello is known by its ancestry.
bool is_of_run(int pid, const std::function<bool(int)>& is_known) {
    while (pid > 0 && pid != getpid() && !is_known(pid)) pid = read_status(pid).value_or(TaskStatus{}).parent;
    return pid > 0;
}

}  // namespace

Listeners::Listeners(const wire::Ticket& ticket) : address_(ticket), own_network_(inode_of("/proc/self/ns/net")) {
    Descriptor& own = by_network_[own_network_].socket = Descriptor(unbound_socket());
    if (!listen_at(own, address_))
        throw Failure("cannot open a local socket: {}. The program reaches fulcrum through one.", error_text());
}

void Listeners::add_to_poll(std::vector<pollfd>& watched) const {
    for (const auto& [network, listener] : by_network_) watched.push_back({listener.socket.get(), POLLIN, 0});
}

void Listeners::accept_into(std::vector<Descriptor>& connections) {
    for (auto& [network, listener] : by_network_) {
        while (Descriptor connection{accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
            connections.push_back(std::move(connection));
            listener.used_at = read_clock();
        }
    }
}

void Listeners::follow(const std::function<bool(int)>& is_known, Nanos now) {
    for (const int pid : list_processes()) {
        for (const int tid : is_of_run(pid, is_known) ? list_threads(pid) : std::vector<int>())
            listen_near(task_path(pid, tid, ""), now);
    }
}

void Listeners::listen_near(const std::string& task_folder, Nanos now) {
    const std::string path = task_folder + "ns/net";
    const uint64_t network = inode_of(path);
    if (const auto known = by_network_.find(network); known != by_network_.end()) {
        known->second.used_at = now;
    } else if (Descriptor socket = network != 0 ? socket_in(path) : Descriptor(); listen_at(socket, address_)) {
        by_network_[network] = {std::move(socket), now};
    }
}

void Listeners::close_idle(Nanos now) {
    // As long as a program may take to load.
    constexpr Nanos patience = 3 * second;
    std::erase_if(by_network_, [&](const auto& entry) {
        return entry.first != own_network_ && entry.second.used_at + patience < now;
    });
}

}  // namespace fulcrum::collect
