#include "plugins/devices/cuda/rules.h"

#include <cstring>
#include <map>
#include <mutex>

namespace fulcrum::plugins::devices {
namespace {

// CUDA may not be called from a callback, so pinned blocks are noted as they come and go.
constinit Mutex pinned_mutex;
auto& pinned_ends = *new std::map<uint64_t, uint64_t>;  // By start.

bool is_pinned(uint64_t address) {
    const std::lock_guard lock(pinned_mutex);
    const auto after = pinned_ends.upper_bound(address);
    return after != pinned_ends.begin() && address < std::prev(after)->second;
}

template <class Value = uint64_t>
Value argument_in(const void* arguments, size_t place) {
    Value value = {};
    if (arguments != nullptr) std::memcpy(&value, static_cast<const uint64_t*>(arguments) + place, sizeof value);
    return value;
}

}  // namespace

Api::Api(std::string_view name) {
    // Without the endings that tell versions and default streams apart.
    name = name.substr(0, name.find('_'));
    const auto has = [&](auto... parts) { return ((name.find(parts) != std::string_view::npos) || ...); };
    const auto is = [&](auto... names) { return ((name == names) || ...); };
    const bool copies = has("Memcpy") && !has("Node");
    const bool fills = has("Memset") && !has("Node");
    launches = copies || fills || has("Launch");
    is_worth_tracing = !has("Get", "Peek", "Query", "CallConfiguration", "Current", "SetDevice");

    if (has("Synchronize") || is("cudaDeviceReset", "cuCtxDestroy", "cuDevicePrimaryCtxReset")) role = Role::waits;
    if (fills && !has("Async")) role = Role::fills;
    if (is("cudaStreamQuery", "cudaEventQuery", "cuStreamQuery", "cuEventQuery")) role = Role::polls;
    if (is("cudaFree", "cudaFreeHost", "cudaFreeArray", "cudaFreeMipmappedArray", "cudaHostUnregister", "cuMemFree",
           "cuMemFreeHost", "cuMemHostUnregister", "cuArrayDestroy"))
        role = Role::frees;
    if (is("cudaMallocHost", "cudaHostAlloc", "cuMemAllocHost", "cuMemHostAlloc")) role = Role::allocates_pinned;
    if (is("cudaHostRegister", "cuMemHostRegister")) role = Role::pins;
    if (!copies) return;

    role = has("Async") ? Role::copies_in_stream : Role::copies;
    if (role == Role::copies_in_stream) name.remove_suffix(std::string_view("Async").size());
    if (has("HtoD", "HtoA")) direction = to_device;
    if (has("DtoH", "AtoH")) direction = to_host;
    if (has("DtoD", "DtoA", "AtoD", "AtoA", "ArrayToArray", "Peer")) direction = on_device;
    has_source_and_size = is("cudaMemcpy", "cuMemcpyHtoD");
    if (is("cudaMemcpy")) place_of_direction = 3;
    if (is("cudaMemcpyToSymbol", "cudaMemcpyFromSymbol")) place_of_direction = 4;
    if (is("cudaMemcpy2D")) place_of_direction = 6;
}

Effect Api::effect_with(const void* arguments) const {
    const int way = place_of_direction != 0 ? argument_in<int>(arguments, place_of_direction) : direction;
    const bool is_to_pinned = way == to_host && role == Role::copies_in_stream && is_pinned(argument_in(arguments, 0));
    if (role == Role::waits || (role == Role::frees && argument_in(arguments, 0) != 0) ||
        (role == Role::copies && way < on_device) ||
        (role == Role::copies_in_stream && (way == within_host || (way == to_host && !is_to_pinned))))
        return Effect::waits;
    // The others depend on where the memory is, and on its size. Any launch also waits if the queue is full, but a
    // trace would mostly mistake the loading of code for that.
    constexpr uint64_t largest_staged = 2 << 20;
    const bool is_staged_at_once =
        way == to_device && has_source_and_size &&
        (argument_in(arguments, 2) <= largest_staged || is_pinned(argument_in(arguments, 1)));
    const bool waits_only_for_room = role == Role::none || way == on_device || is_to_pinned || is_staged_at_once;
    if (!launches || (waits_only_for_room && host->traces)) return Effect::none;
    return waits_only_for_room ? Effect::may_await_room : Effect::may_wait;
}

const void* Api::polled_in(const void* arguments) { return argument_in<const void*>(arguments, 0); }

void Api::follow_pinning(const void* arguments) const {
    if (role != Role::frees && role != Role::allocates_pinned && role != Role::pins) return;
    const uint64_t start = role == Role::allocates_pinned ? argument_in(argument_in<const void*>(arguments, 0), 0)
                                                          : argument_in(arguments, 0);
    const std::lock_guard lock(pinned_mutex);
    role == Role::frees ? void(pinned_ends.erase(start)) : void(pinned_ends[start] = start + argument_in(arguments, 1));
}

}  // namespace fulcrum::plugins::devices
