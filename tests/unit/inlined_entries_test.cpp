// Where an inlined call begins, in made-up code.
#include "binary/inlined_entries.h"

#include <gtest/gtest.h>

namespace fulcrum::binary {
namespace {

// The call has the code from 100 to 140. A loop of the caller's comes back to 120.
uint64_t entry_after(Flow flow) {
    const std::vector<Instruction> caller = {{.address = 108, .length = 4, .flow = flow},
                                             {.address = 150, .target = 120, .length = 4, .flow = Flow::branch}};
    return InlinedEntries(caller).entry_of(std::vector<AddressRange>{{100, 140}});
}

TEST(InlinedEntries, MoveIntoTheCallersLoopOnlyAlongStraightCode) {
    EXPECT_EQ(entry_after(Flow::next), 120);
    for (const Flow flow : {Flow::branch, Flow::indirect_jump, Flow::leave, Flow::stop})
        EXPECT_EQ(entry_after(flow), 100) << static_cast<int>(flow);
}

}  // namespace
}  // namespace fulcrum::binary
