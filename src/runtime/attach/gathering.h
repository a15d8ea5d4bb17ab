// Joining a run and leaving it, in a process that is running. See docs/attach-method.md.
#pragma once

#include "wire/attach.h"

namespace fulcrum::runtime {

extern wire::Mailbox mailbox asm("fulcrum_mailbox");

}  // namespace fulcrum::runtime
