// The runtime's side of wire::PluginHost.
#pragma once

#include <array>
#include <climits>

#include "wire/plugins/host.h"

namespace fulcrum::runtime {

using PluginPath = std::array<char, PATH_MAX>;

// Whether the run is of a mode that plugins serve.
bool wants_plugins();

// Loads the plugin, which lies beside the runtime, and starts it. Null if it is missing, which the collector is told
// of. `subject` is what the program uses.
void* start_plugin(const char* name, const char* subject, wire::Library library, PluginPath& path);
// `start` is its wire::StartPlugin.
void start_loaded_plugin(void* start, wire::Library library);

// At _exit.
void finish_plugins();

// The parts make the rest of a sentence that begins with the process's name.
void warn(std::initializer_list<const char*> parts);

}  // namespace fulcrum::runtime
