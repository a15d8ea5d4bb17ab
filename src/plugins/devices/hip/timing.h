// The times of HIP's work. A kernel's are the device's own, from its packet in HSA's queue. A pair of events around the
// call serves for copies and graphs, which are several packets or none, and for a stream whose packets are not seen.
#pragma once

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__  // NOLINT(bugprone-reserved-identifier)
#endif
#include <hip/hip_runtime_api.h>

#include "plugins/devices/hsa/signals.h"
#include "plugins/devices/pending.h"

#define HIP(name) FULCRUM_ORIGINAL(hip##name)

namespace fulcrum::plugins::devices {

constexpr auto hip = wire::Backend::hip;

// The plugin's own errors must not be the ones that the program finds. One of the program's is left in place.
// Libraries also ask how the very last call went, so that is one which succeeds.
class KeepingLastError {
public:
    ~KeepingLastError() {
        int number = 0;
        if (before_ == hipSuccess) static_cast<void>(HIP(GetLastError)());
        static_cast<void>(HIP(GetDevice)(&number));
    }
    bool has_programs_error() const { return before_ != hipSuccess; }

private:
    hipError_t before_ = HIP(PeekAtLastError)();
};

struct Stream;

struct Timers {
    bool is_one_kernel = false;
    Stream* stream = nullptr;
    std::array<hipEvent_t, 2> pair = {};
    Watch packet = nullptr;
};

using Item = Launched<Timers>;

// Both return whether the work can be timed. If not, its events must be given back.
bool begin_timing(Item& item, hipStream_t stream);
bool end_timing(const Item& item, hipStream_t stream);
void give_back(const Item& item);

bool finish_item(Item& item);
using Items = PendingWork<Timers, finish_item>;

// Before a reset, which frees every event.
void forget_current_device();

}  // namespace fulcrum::plugins::devices
