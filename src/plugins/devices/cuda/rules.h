// Which of CUDA's calls launch work, and which wait for it, by NVIDIA's "API synchronization behavior".
#pragma once

#include "plugins/devices/activity.h"

namespace fulcrum::plugins::devices {

// What follows from a call's name. There are a thousand, and each release adds some.
struct Api {
    enum class Role : uint8_t {
        none,
        waits,
        polls,
        frees,  // Its first argument.
        allocates_pinned,
        pins,
        copies,
        copies_in_stream,
        fills,  // And may wait for that.
    };
    // As cudaMemcpyKind has them.
    enum Direction : uint8_t { within_host, to_device, to_host, on_device, unknown };

    Api() = default;
    explicit Api(std::string_view name);

    // `arguments` is CUPTI's structure of them, in which each of those that are read takes a word.
    Effect effect_with(const void* arguments) const;
    static const void* polled_in(const void* arguments);
    // After it has succeeded.
    void follow_pinning(const void* arguments) const;

    bool is_worth_a_callback() const { return is_worth_tracing || (role == Role::polls && !host->traces); }

    bool is_worth_tracing = false;
    bool launches = false;
    Role role = Role::none;
    Direction direction = unknown;
    bool has_source_and_size = false;  // As its second and third arguments.
    uint8_t place_of_direction = 0;    // Among its arguments, if it is one.
};

}  // namespace fulcrum::plugins::devices
