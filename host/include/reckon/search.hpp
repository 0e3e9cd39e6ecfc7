// State-space search, and the problems that come with it. docs/search.md is the manual.
#pragma once

#include "reckon/search/check.hpp"
#include "reckon/search/dots.hpp"
#include "reckon/search/find_path.hpp"
#include "reckon/search/graph.hpp"
#include "reckon/search/grid.hpp"
#include "reckon/search/heuristics.hpp"
#include "reckon/search/pancakes.hpp"
#include "reckon/search/tiles.hpp"
