// select and pselect in a causal run. A timeout empties their sets, so waiting again takes a copy.
#pragma once

#include <sys/select.h>

#include "runtime/causal/timed_calls.h"

namespace fulcrum::runtime {

class SavedSets {
public:
    using Sets = std::array<fd_set*, 3>;

    // False for sets that are larger than an fd_set, or that the kernel will refuse.
    bool save(int count, Sets sets);
    void restore() const;

private:
    Sets sets_ = {};
    size_t size_ = 0;
    std::array<fd_set, 3> copies_;
};

// `call` is as for `polling`.
template <class Call>
int selecting(int count, SavedSets::Sets sets, bool has_timeout, Call call, Site site = FULCRUM_SITE) {
    if (process.causal == nullptr) return polling(call, site);
    SavedSets saved;
    if (!has_timeout || !saved.save(count, sets))
        return waiting_on(
            Waker::either, [&] { return call(nullptr); }, site);
    return polling(
        [&](const timespec* more) {
            if (more != nullptr) saved.restore();
            return call(more);
        },
        site);
}

}  // namespace fulcrum::runtime
