// A short-lived thread, for what none of the program's can safely be made to do, such as taking Python's GIL.
#pragma once

namespace fulcrum::runtime {

// During a gathering. The guardian sends a thread to start it afterwards, from a safe point.
void ask_for_own_thread(void (*work)());

}  // namespace fulcrum::runtime
