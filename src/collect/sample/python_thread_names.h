// The source of the names that Python gives its threads. From 3.14 on it tells the kernel, so this is for earlier ones.
#pragma once

#include "collect/source.h"

namespace fulcrum::collect {

class PythonThreadNames final : public Source {
public:
    explicit PythonThreadNames(Run& run) : run_(run) {}

    void step(Nanos now, bool has_drained) override;

private:
    Run& run_;
};

}  // namespace fulcrum::collect
