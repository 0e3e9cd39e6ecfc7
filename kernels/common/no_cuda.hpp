// In a build without CUDA, each folder's no_cuda.cpp takes the place of its .cu files. Dispatch
// sees no device, so it never reaches these functions; only a view that claims to be on one does.
#pragma once

#include "reckon/core/errors.hpp"

namespace reckon {

inline constexpr const char* kNoCuda = "this build of reckon has no CUDA";

[[noreturn]] inline void refuse_cuda() { throw BackendError(kNoCuda); }

}  // namespace reckon
