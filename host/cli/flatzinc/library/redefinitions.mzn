% reckon has no set variables, so each becomes an array of Booleans.
include "nosets.mzn";
