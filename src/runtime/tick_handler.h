#pragma once

#include <csignal>

namespace fulcrum::runtime {

// Runs with every signal blocked.
void handle_tick_signal(int signal, siginfo_t* info, void* context);

}  // namespace fulcrum::runtime
