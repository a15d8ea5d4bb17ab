// The events that come from plugins, and from a Python interpreter.
#include <fmt/format.h>

#include "collect/launch/ring_reader.h"

namespace fulcrum::collect {
namespace {

std::string_view as_text(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

bool RingReader::take(Process& process, RingState& /*ring*/, const wire::PluginWarning& /*event*/, Tail text) {
    recorder_.warn("limits of plugins", fmt::format("{} {}", process.name, as_text(text)));
    return true;
}

// MPI knows best, and also where the launcher is not one that is known.
bool RingReader::take(Process& process, RingState& /*ring*/, const wire::RankKnown& event, Tail /*tail*/) {
    if (event.rank >= event.ranks) return false;
    if (process.launched_as.ranks != event.ranks) {
        const std::string job =
            event.ranks == 1 ? fmt::format("{} {}", recorder_.origin(), process.pid) : process.launched_as.job;
        recorder_.writer().write(recording::Rank{{}, static_cast<uint32_t>(process.pid), event.rank, event.ranks, job});
    }
    return true;
}

bool RingReader::take(Process& /*process*/, RingState& ring, const wire::RegionMet& event, Tail name) {
    if (hooks_ == nullptr) return false;
    answer_about_plan(*ring.memory, {0, hooks_->bracket_of_region(recorder_.name_after_code(
                                            as_text(name), ring.module_of(event.code), event.code.address))});
    return true;
}

bool RingReader::take(Process& process, RingState& /*ring*/, const wire::PythonFound& event, Tail /*tail*/) {
    process.python = event.python;
    return true;
}

bool RingReader::take(Process& /*process*/, RingState& ring, const wire::PythonCodeSeen& event, Tail code) {
    const PythonFunction* function = recorder_.modules().python_function(code);
    if (function == nullptr || event.number >= wire::max_python_codes) return false;
    ring.python_functions.resize(std::max<size_t>(ring.python_functions.size(), event.number + 1));
    ring.python_functions[event.number] = function;
    if (hooks_ != nullptr) hooks_->meet(*function);
    return true;
}

bool RingReader::take(Process& /*process*/, RingState& /*ring*/, const wire::KernelMet& /*event*/, Tail name) {
    if (hooks_ != nullptr) hooks_->meet_kernel(std::string(as_text(name)));
    return hooks_ != nullptr;
}

}  // namespace fulcrum::collect
