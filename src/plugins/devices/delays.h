// What launches and waits do to a thread's virtual time. Outside a causal run, only the launches are counted.
#pragma once

#include "plugins/devices/activity.h"

namespace fulcrum::plugins::devices {

using wire::Moment;

Moment moment();
inline Moment before(Moment later, int64_t time) { return {later.real - time, later.virtual_time - time}; }

void count_launch(uint32_t launch, Moment made);
void count_work(const wire::DeviceWork& work, std::string_view name);
// Launches whose work has not been reported.
uint64_t backlog();

// The wait began at `entered`. `waited` is for how long it held the thread, if `collect` may leave some of that work
// out.
void continue_after_wait(const char* name, Moment entered, int64_t waited, void (*collect)());
// `waited` of the launch went on a full queue, and `needless` is time that the program alone would not have spent.
void continue_after_launch(const char* name, Moment now, int64_t waited, int64_t needless);

}  // namespace fulcrum::plugins::devices
