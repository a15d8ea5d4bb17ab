#include "analysis/results/profile.h"

#include "base/failure.h"

namespace fulcrum::analysis {

const Breakdown& breakdown_of(const Profile& profile, TimeKind kind) {
    if ((kind == TimeKind::traced) == profile.trace.has_value()) return profile;
    if (!profile.trace)
        throw Failure("a {} recording has no traced time. Use --time processor, or record with `fulcrum trace`.",
                      profile.mode);
    if (!profile.trace->sampled)
        throw Failure("a trace has no processor or waiting time unless it was recorded with --sample.");
    return *profile.trace->sampled;
}

}  // namespace fulcrum::analysis
