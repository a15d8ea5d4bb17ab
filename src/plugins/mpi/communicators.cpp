#include "plugins/mpi/communicators.h"

#include <tsl/robin_map.h>

#include <numeric>

#include "plugins/mpi/handle_hash.h"

namespace fulcrum::plugins::mpi {
namespace {

template <class Handle>
using ByHandle = tsl::robin_map<Handle, std::shared_ptr<Communicator>, HandleHash>;

auto& communicators = *new ByHandle<MPI_Comm>;
auto& windows = *new ByHandle<MPI_Win>;

// Making one is collective, so those with the same members are made in the same order everywhere.
auto& made_with_members = *new tsl::robin_map<uint64_t, uint64_t>;

constinit bool has_world_communicator = false;
auto& sessions = *new std::vector<Session>;

// The caller frees it.
MPI_Group world_group() {
    MPI_Group world = MPI_GROUP_NULL;
    if (has_world_communicator) {
        PMPI(Comm_group)(MPI_COMM_WORLD, &world);
    } else if (const TablesLock lock; !sessions.empty()) {
        call_library<"PMPI_Group_from_session_pset", int>(sessions.front(), "mpi://WORLD", &world);
    }
    return world;
}

// Frees the group.
std::vector<int> world_ranks_of(MPI_Group group) {
    MPI_Group world = world_group();
    int size = 0;
    PMPI(Group_size)(group, &size);
    std::vector<int> own(size);
    std::iota(own.begin(), own.end(), 0);
    std::vector<int> ranks = own;
    if (group != world) PMPI(Group_translate_ranks)(group, size, own.data(), world, ranks.data());
    PMPI(Group_free)(&group);
    PMPI(Group_free)(&world);
    return ranks;
}

uint64_t key_of(uint64_t members, uint64_t ordinal, size_t size) {
    const uint64_t hash = (members + ordinal) * 0x9e3779b97f4a7c15;
    return hash >> wire::MpiEffect::size_bits << wire::MpiEffect::size_bits | size;
}

// One whose making was not seen has no place in the order.
Communicator* describe(MPI_Comm handle, bool is_new) {
    const auto found = std::make_shared<Communicator>();
    int is_inter = 0;
    MPI_Group group = MPI_GROUP_NULL;
    PMPI(Comm_test_inter)(handle, &is_inter);
    PMPI(Comm_rank)(handle, &found->own_rank);
    uint64_t members = 0;
    for (int side = 0; side <= is_inter; ++side) {
        (side == 0 ? PMPI(Comm_group) : PMPI(Comm_remote_group))(handle, &group);
        found->peers = world_ranks_of(group);
        found->is_in_world = found->is_in_world && std::ranges::count(found->peers, MPI_UNDEFINED) == 0;
        members += hash_bytes(found->peers.data(), found->peers.size() * sizeof(int));
    }
    found->handle = handle;
    found->is_inter = is_inter != 0;
    const TablesLock lock;
    found->key = key_of(members, is_new ? ++made_with_members[members] : 0, found->is_inter ? 0 : found->peers.size());
    return (communicators[handle] = found).get();
}

template <class Handle>
Communicator* find_in(const ByHandle<Handle>& table, Handle handle) {
    const TablesLock lock;
    const auto found = table.find(handle);
    return found != table.end() ? found->second.get() : nullptr;
}

}  // namespace

bool set_has_world(bool has_world) {
    has_world_communicator = has_world;
    return has_world || !sessions.empty();
}

bool add_session(Session session) {
    const TablesLock lock;
    sessions.push_back(session);
    return true;
}

bool remove_session(Session session) {
    const TablesLock lock;
    std::erase(sessions, session);
    return has_world_communicator || !sessions.empty();
}

std::pair<int, int> place_in_world() {
    std::pair<int, int> place;
    MPI_Group world = world_group();
    PMPI(Group_rank)(world, &place.first);
    PMPI(Group_size)(world, &place.second);
    PMPI(Group_free)(&world);
    return place;
}

Communicator* find_communicator(MPI_Comm handle) {
    Communicator* known = find_in(communicators, handle);
    return known != nullptr || handle == MPI_COMM_NULL || handle == MPI_Comm() ? known : describe(handle, false);
}

void add_communicator(MPI_Comm handle) {
    if (handle != MPI_COMM_NULL) describe(handle, true);
}

void remove_communicator(MPI_Comm handle) {
    const TablesLock lock;
    communicators.erase(handle);
}

Communicator* find_window(MPI_Win handle) { return find_in(windows, handle); }

void add_window(MPI_Win handle, MPI_Comm parent) {
    const Communicator* members = find_communicator(parent);
    if (members == nullptr) return;
    const auto window = std::make_shared<Communicator>(*members);
    window->handle = MPI_COMM_NULL;
    window->key = key_of(members->key, std::exchange(window->collectives, 0), members->peers.size());
    const TablesLock lock;
    windows[handle] = window;
}

void remove_window(MPI_Win handle) {
    const TablesLock lock;
    windows.erase(handle);
}

}  // namespace fulcrum::plugins::mpi
