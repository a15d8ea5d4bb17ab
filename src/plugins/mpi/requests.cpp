#include "plugins/mpi/requests.h"

#include <tsl/robin_map.h>

#include "plugins/mpi/handle_hash.h"

namespace fulcrum::plugins::mpi {
namespace {

auto& requests = *new tsl::robin_map<MPI_Request, Pending, HandleHash>;

// Another thread can be given a handle again before the call that completed it has returned. And requests that are
// complete from the start may all have one handle.
auto& displaced = *new std::vector<std::pair<MPI_Request, Pending>>;

}  // namespace

void add_request(MPI_Request handle, Pending pending) {
    constexpr size_t most_displaced = 256;
    const TablesLock lock;
    Pending& place = requests[handle];
    if (place.communicator && displaced.size() < most_displaced) displaced.emplace_back(handle, std::move(place));
    place = std::move(pending);
}

void remove_request(MPI_Request handle) {
    const TablesLock lock;
    requests.erase(handle);
}

std::optional<Pending> start_request(MPI_Request handle) {
    const TablesLock lock;
    auto found = requests.find(handle);
    if (found == requests.end()) return std::nullopt;
    found.value().is_active = true;
    return found->second;
}

std::optional<Pending> complete_request(MPI_Request handle) {
    const TablesLock lock;
    std::optional<Pending> completed;
    const auto earlier = std::ranges::find(displaced, handle, &std::pair<MPI_Request, Pending>::first);
    if (earlier != displaced.end()) {
        completed = std::move(earlier->second);
        displaced.erase(earlier);
    } else if (auto found = requests.find(handle); found != requests.end() && !found->second.is_persistent) {
        completed = std::move(found.value());
        requests.erase(found);
    } else if (found != requests.end() && std::exchange(found.value().is_active, false)) {
        completed = found->second;
    }
    return completed;
}

}  // namespace fulcrum::plugins::mpi
