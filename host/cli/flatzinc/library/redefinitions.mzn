% reckon has no set variables, so each becomes an array of Booleans.
include "nosets.mzn";

% MiniZinc has no decomposition of this one.
predicate array_bool_xor_reif(array[int] of var bool: as, var bool: b);
