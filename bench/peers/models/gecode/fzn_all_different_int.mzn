% Debian's library for Gecode has these under names that MiniZinc no longer looks for.
predicate all_different_int(array[int] of var int: x);
predicate fzn_all_different_int(array[int] of var int: x) = all_different_int(x);
