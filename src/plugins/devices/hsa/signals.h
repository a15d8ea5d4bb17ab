// The times that a device writes into the completion signal of a packet or a copy. They are only read: no signal and
// no packet is changed, so nothing here can hold a queue up.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <memory>

#include "plugins/devices/activity.h"

#define HSA(name) FULCRUM_ORIGINAL(hsa_##name)

namespace fulcrum::plugins::devices {

struct Stamps;
// Null if the work cannot be timed.
using Watch = std::shared_ptr<Stamps>;

// Before the work is submitted. A copy has no agent.
Watch watch(hsa_signal_t signal, hsa_agent_t agent = {});

// Before the program changes or destroys a signal, after which its times would be another packet's.
void release_signal(hsa_signal_t signal);
void release_all_signals();

enum class Outcome : uint8_t { running, timed, untimed };

// Sets the work's times, if it has them.
Outcome read_times(const Watch& watched, wire::DeviceWork& work);

}  // namespace fulcrum::plugins::devices
