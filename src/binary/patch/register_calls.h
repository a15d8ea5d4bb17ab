// Calls through a register that holds an imported function. clang -fno-plt and rustc load it once, ahead of a loop.
#pragma once

#include "binary/patch/function_body.h"

namespace fulcrum::binary {

class RegisterCalls {
public:
    RegisterCalls(const CodeMap& map, const FunctionBody& body) : map_(map), body_(body) {}

    // The symbol, if that is what the register holds on every known way to the call. Otherwise null.
    const char* import_at(uint32_t call);

private:
    struct Effect {
        uint32_t writes = 0;  // A bit for each general register.
        int copied = -1;      // The one that it moves whole.
        int called = -1;      // Only if the call can be given a probe.
        const char* loaded = nullptr;
    };

    const Effect& effect_of(uint32_t step);
    // In cpu/binary/register_effects.cpp.
    Effect decode_effect(const Instruction& instruction) const;

    const CodeMap& map_;
    const FunctionBody& body_;
    std::unordered_map<uint32_t, Effect> effects_;
};

}  // namespace fulcrum::binary
