// The calls of nccl.h, which RCCL has too. The kernels that they launch are the device plugin's to see.
#include "plugins/devices/activity.h"

namespace fulcrum::plugins::devices {
namespace {

uint64_t nccl_size_of(uint64_t type) {
    constexpr std::array<uint8_t, 12> sizes = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    return static_cast<uint32_t>(type) < sizes.size() ? sizes[static_cast<uint32_t>(type)] : 0;
}

// All of their arguments are integers or pointers, and the type follows the count.
template <Text Name, size_t Count>
int nccl_call(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h) {
    const std::array arguments = {a, b, c, d};
    begin_call(Name.letters, Effect::none, wire::Backend::nccl);
    const int result = call_library<Name, int>(a, b, c, d, e, f, g, h);
    end_call(Count != 0 ? arguments[Count] * nccl_size_of(arguments[Count + 1]) : 0, result != 0);
    return result;
}

#define FULCRUM_NCCL(name, count) redirection(name, nccl_call<name, count>)

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    start(own_host, library);
    host->redirect(
        library,
        std::array{FULCRUM_NCCL("ncclAllReduce", 2), FULCRUM_NCCL("ncclBroadcast", 2), FULCRUM_NCCL("ncclReduce", 2),
                   FULCRUM_NCCL("ncclAllGather", 2), FULCRUM_NCCL("ncclReduceScatter", 2),
                   FULCRUM_NCCL("ncclAlltoAll", 2), FULCRUM_NCCL("ncclAllToAll", 2), FULCRUM_NCCL("ncclGather", 2),
                   FULCRUM_NCCL("ncclScatter", 2), FULCRUM_NCCL("ncclBcast", 1), FULCRUM_NCCL("ncclSend", 1),
                   FULCRUM_NCCL("ncclRecv", 1), FULCRUM_NCCL("ncclGroupEnd", 0)});
}

}  // namespace fulcrum::plugins::devices
