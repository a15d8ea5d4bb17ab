// Calls after which a descriptor's number may stand for something else.
#include "runtime/wrap/descriptors.h"

#include "runtime/causal/channels.h"
#include "runtime/explain/call_steps.h"
#include "runtime/trace/files.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {

void before_close(int descriptor, Site site) {
    forget_channel(descriptor);
    if (!explains()) return;
    note_close(descriptor, site);
    forget_descriptor(descriptor);
}

FULCRUM_WRAP(int, close, (int descriptor)) {
    before_close(descriptor, FULCRUM_SITE);
    return using_file(
        wire::OperationKind::file_other, "close", descriptor, [=] { return next_close(descriptor); }, no_bytes);
}

FULCRUM_WRAP(int, dup2, (int from, int to)) {
    before_close(to, FULCRUM_SITE);
    return next_dup2(from, to);
}

FULCRUM_WRAP(int, dup3, (int from, int to, int flags)) {
    before_close(to, FULCRUM_SITE);
    return next_dup3(from, to, flags);
}

}  // namespace fulcrum::runtime
