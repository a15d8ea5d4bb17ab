#pragma once

#include "recording/record.h"
#include "wire/basics.h"

namespace fulcrum::collect {

// The traced call to blame if a thread is late for its next MPI call.
class LongestCall {
public:
    // A long one is remembered for as long again as it took, and past the brief MPI calls that often come between.
    void add(recording::Id frame, Nanos began, Nanos now) {
        const Nanos to_beat = ended_ <= last_mpi_call_ ? duration_ / 8 : duration_;
        if (began < last_mpi_call_ || (now - began < to_beat && now < ended_ + duration_)) return;
        frame_ = frame, duration_ = now - began, ended_ = now;
    }

    // 0 if most of the time went elsewhere.
    recording::Id begin_mpi_call(Nanos now) {
        if (4 * duration_ < now - last_mpi_call_) frame_ = 0, duration_ = 0;
        return frame_;
    }

    void end_mpi_call(Nanos now) { last_mpi_call_ = now; }

private:
    recording::Id frame_ = 0;
    Nanos duration_ = 0;
    Nanos ended_ = 0;
    Nanos last_mpi_call_ = 0;
};

}  // namespace fulcrum::collect
