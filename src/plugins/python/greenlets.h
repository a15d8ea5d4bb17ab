// Has greenlet tell of its switches. An event loop in C, such as gevent's, runs no Python between two turns of a task.
#pragma once

namespace fulcrum::plugins::python {

// For the calling thread, if the program uses greenlet and has given it no trace function.
void follow_greenlets();

}  // namespace fulcrum::plugins::python
