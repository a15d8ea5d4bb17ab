// Calls after which a descriptor's number may stand for something else.
#include "runtime/causal/channels.h"
#include "runtime/trace/files.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {

FULCRUM_WRAP(int, close, (int descriptor)) {
    forget_channel(descriptor);
    return using_file(
        wire::OperationKind::file_other, "close", descriptor, [=] { return next_close(descriptor); }, no_bytes);
}

FULCRUM_WRAP(int, dup2, (int from, int to)) {
    forget_channel(to);
    return next_dup2(from, to);
}

FULCRUM_WRAP(int, dup3, (int from, int to, int flags)) {
    forget_channel(to);
    return next_dup3(from, to, flags);
}

}  // namespace fulcrum::runtime
