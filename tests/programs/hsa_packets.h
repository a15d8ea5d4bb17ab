// Giving work to the GPU of hsa_stand_in.cpp.
#pragma once

#define LITTLEENDIAN_CPU  // HSA's headers know the order of bytes only of x86.
#include <hsa/hsa_ext_amd.h>

constexpr hsa_agent_t the_gpu = {2};

// NOLINTBEGIN(readability-identifier-naming)
extern "C" double occupy_device(double seconds);
extern "C" hsa_queue_t* make_queue(bool is_timed);
// NOLINTEND(readability-identifier-naming)

inline hsa_queue_t* new_queue() {
    hsa_queue_t* queue = nullptr;
    hsa_queue_create(the_gpu, 8, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue);
    return queue;
}

inline hsa_signal_t new_signal(hsa_signal_value_t value = 1) {
    hsa_signal_t signal = {};
    hsa_signal_create(value, 0, nullptr, &signal);
    return signal;
}

inline void wait_for(hsa_signal_t signal) {
    hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_ACTIVE);
}

// With no kernel it is a barrier.
inline uint64_t write_packet(hsa_queue_t* queue, uint64_t index, const char* kernel, hsa_signal_t signal) {
    auto& packet = static_cast<hsa_kernel_dispatch_packet_t*>(queue->base_address)[index % queue->size];
    if (kernel != nullptr)
        hsa_executable_symbol_get_info({reinterpret_cast<uint64_t>(kernel)}, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                                       &packet.kernel_object);
    packet.completion_signal = signal;
    packet.header = (kernel != nullptr ? HSA_PACKET_TYPE_KERNEL_DISPATCH : HSA_PACKET_TYPE_BARRIER_AND) |
                    1 << HSA_PACKET_HEADER_BARRIER;
    return index;
}

inline uint64_t add_packet(hsa_queue_t* queue, const char* kernel, hsa_signal_t signal) {
    return write_packet(queue, hsa_queue_add_write_index_relaxed(queue, 1), kernel, signal);
}

inline void ring_doorbell(hsa_queue_t* queue, uint64_t index) {
    hsa_signal_store_screlease(queue->doorbell_signal, static_cast<hsa_signal_value_t>(index));
}
