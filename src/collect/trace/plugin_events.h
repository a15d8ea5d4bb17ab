// What the plugins' events in a trace ring mean.
#pragma once

#include "collect/trace/function_choice.h"
#include "collect/trace/slot_reader.h"
#include "wire/plugins/events.h"

namespace fulcrum::collect {

class PluginEvents {
public:
    PluginEvents(Recorder& recorder, const TickClock& clock, FunctionChoice& choice)
        : recorder_(recorder), clock_(clock), choice_(choice) {}

    // False for one that makes no sense.
    bool take(TracedProcess& process, TracedThread& thread, const SlotReader::Event& event);

    bool has_met_device() const { return has_met_device_; }

private:
    struct Origin {
        TracedProcess& process;
        TracedThread& thread;
        const SlotReader::Event& event;
    };

    void take(const Origin& from, const wire::MpiNamed& named, std::string_view name);
    static void take(const Origin& from, const wire::MpiBegan& began, std::string_view site);
    void take_effects(const Origin& from) const;
    void take(const Origin& from, const wire::TeamEnded& team, std::string_view rest);
    void take(const Origin& from, const wire::KokkosUse& use, std::string_view names);
    void take(const Origin& from, const wire::PythonNamed& named, std::string_view code);
    static void take(const Origin& from, const wire::PythonStep& step, std::string_view rest);

    void take(const Origin& from, const wire::DeviceNamed& device, std::string_view name);
    static void take(const Origin& from, const wire::DeviceWork& work, std::string_view name);

    Nanos length_of(uint64_t ticks) const {
        return static_cast<Nanos>(static_cast<double>(ticks % wire::low_48_bits) * clock_.nanoseconds_per_tick());
    }

    Recorder& recorder_;
    const TickClock& clock_;
    FunctionChoice& choice_;
    bool has_met_device_ = false;
};

}  // namespace fulcrum::collect
