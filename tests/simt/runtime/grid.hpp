#pragma once

#include "tests/simt/control.hpp"
#include "tests/simt/runtime/block.hpp"
#include "tests/simt/runtime/launch.hpp"

namespace reckon::simt {

/// Runs each block of a valid launch, one at a time. The caller holds the device's lock.
void run_grid(const Launch& launch, const Schedule& schedule);

}  // namespace reckon::simt
