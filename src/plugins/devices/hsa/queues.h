// HSA's queues, and the kernels that are in them when their doorbells ring.
#pragma once

#include <optional>

#include "plugins/devices/hsa/signals.h"

namespace fulcrum::plugins::devices {

// Whether rocprofiler-sdk or a forerunner of it is loaded. They move a kernel's signal to a packet of their own.
bool has_amds_profiler();

// Among the GPUs, if it is one.
std::optional<uint16_t> device_number(hsa_agent_t agent);

// The program's own queues are those that are not HIP's or OpenCL's, whose calls tell more. Returns false for one of
// those whose kernels cannot be timed.
bool note_queue(hsa_queue_t* queue, hsa_agent_t agent, bool is_programs);
bool is_programs_queue(const hsa_queue_t* queue);

// Null unless the signal is the doorbell of a queue in hardware.
const hsa_queue_t* queue_of_doorbell(hsa_signal_t signal);

// For a doorbell that HIP rings for the packet at `index`. Nothing unless that is a kernel.
std::optional<Watch> kernel_at(const hsa_queue_t& queue, uint64_t index);

struct Dispatches {
    struct Kernel {
        uint64_t object;
        Watch watched;
    };

    uint32_t queue = 0;
    uint16_t device = 0;
    std::vector<Kernel> kernels;
    bool has_missed_some = false;
};

// Those since the last time. Nothing unless the queue is the program's own.
std::optional<Dispatches> new_dispatches(const hsa_queue_t& queue);

// A copy is in no queue. It is shown in the one that the thread last used, whose kernels it feeds or follows.
uint32_t queue_for_copy(uint16_t device);

}  // namespace fulcrum::plugins::devices
