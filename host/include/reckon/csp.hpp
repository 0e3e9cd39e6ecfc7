// Constraint satisfaction and local search. docs/csp.md is the manual.
#pragma once

#include "reckon/csp/consistency.hpp"
#include "reckon/csp/local_search.hpp"
#include "reckon/csp/model.hpp"
#include "reckon/csp/problems.hpp"
#include "reckon/csp/solve.hpp"
