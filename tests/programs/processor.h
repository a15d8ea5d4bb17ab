// What the programs can only say in a processor's own terms.
#pragma once

#ifdef __aarch64__
#include "aarch64/processor.h"
#else
#include "x86_64/processor.h"
#endif
