#include <sys/syscall.h>

#include "binary/sampled_code.h"

namespace fulcrum::binary {

std::string_view system_call_name(long number) {
    switch (number) {
#define FULCRUM_SYSTEM_CALL(name) \
    case __NR_##name:             \
        return #name;
#include "system_calls.inc"
#undef FULCRUM_SYSTEM_CALL
        default: return "";
    }
}

}  // namespace fulcrum::binary
