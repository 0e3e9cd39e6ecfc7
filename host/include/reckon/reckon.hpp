// The public API. It needs no CUDA compiler. File formats are in <reckon/io.hpp>.
#pragma once

#include "reckon/core/context.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/core/hardware.hpp"
#include "reckon/core/matrix.hpp"
#include "reckon/core/memory.hpp"
#include "reckon/core/parallel.hpp"
#include "reckon/core/random.hpp"
#include "reckon/core/report.hpp"
#include "reckon/core/run.hpp"
#include "reckon/core/view.hpp"
#include "reckon/learn/kmeans.hpp"
#include "reckon/mdp/bellman.hpp"
#include "reckon/mdp/model.hpp"
#include "reckon/mdp/value_iteration.hpp"
