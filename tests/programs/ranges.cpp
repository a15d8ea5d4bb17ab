// Rounds of two ranges, of NVTX or of ROCTx, of which the first has nearly all of the time.
#include <cstdlib>

#include "work.h"

#ifdef WITH_NVTX
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>

static int round_of_ranges() {
    static nvtxDomainHandle_t domain = nvtxDomainCreateA("own");
    nvtxEventAttributes_t inner = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    inner.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    inner.message.registered = nvtxDomainRegisterStringW(domain, L"größer");
    const nvtxRangeId_t round = nvtxRangeStartA("round");
    nvtxDomainRangePushEx(domain, &inner);
    WORK(6);
    static int rounds = 0;
    ++rounds % 2 == 0 ? nvtxDomainRangePop(domain) : nvtxRangePopPayload(domain, nullptr, 0);
    const int depth = nvtxRangePushA("second");
    WORK(0.1);
    nvtxMarkA("done");
    nvtxRangePop();
    nvtxRangeEnd(round);
    return depth;
}
#else
extern "C" {
int roctxRangePushA(const char* name);
int roctxRangePop();
void roctxMarkA(const char* name);
uint64_t roctxRangeStartA(const char* name);
void roctxRangeStop(uint64_t number);
}

static int round_of_ranges() {
    const uint64_t round = roctxRangeStartA("round");
    roctxRangePushA("größer");
    WORK(6);
    roctxRangePop();
    const int depth = roctxRangePushA("second");
    WORK(0.1);
    roctxMarkA("done");
    roctxRangePop();
    roctxRangeStop(round);
    return depth;
}
#endif

int main(int /*argc*/, char** argv) {
    int depth = 0;
    for (long left = std::strtol(argv[1], nullptr, 10); left > 0; --left) depth = round_of_ranges();
    std::printf("%d\n", depth);
}
