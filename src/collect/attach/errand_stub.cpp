#include "collect/attach/halted_thread.h"

extern "C" const uint8_t fulcrum_stub[], fulcrum_stub_has_file[], fulcrum_stub_has_loaded[], fulcrum_stub_is_leaving[],
    fulcrum_stub_transfer[], fulcrum_stub_end[];

namespace fulcrum::collect {

static_assert(offsetof(wire::Errand, path) == 144 && offsetof(wire::Errand, resume_at) == 272 &&
                  sizeof(wire::Errand) == 280,
              "errand_stub.S has these numbers");

std::span<const uint8_t> ErrandStub::code() { return {fulcrum_stub, fulcrum_stub_end}; }
size_t ErrandStub::has_file() { return fulcrum_stub_has_file - fulcrum_stub; }
size_t ErrandStub::has_loaded() { return fulcrum_stub_has_loaded - fulcrum_stub; }
size_t ErrandStub::is_leaving() { return fulcrum_stub_is_leaving - fulcrum_stub; }
size_t ErrandStub::transfer() { return fulcrum_stub_transfer - fulcrum_stub; }

}  // namespace fulcrum::collect
