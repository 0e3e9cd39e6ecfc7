include "alldifferent.mzn";

int: box;
set of int: Side = 1..box * box;
array[Side, Side] of int: given;
array[Side, Side] of var Side: cell;

constraint forall(r, c in Side where given[r, c] > 0)(cell[r, c] = given[r, c]);
constraint forall(i in Side)(alldifferent(cell[i, ..]) /\ alldifferent(cell[.., i]));
constraint forall(a, b in 0..box - 1)(alldifferent(r, c in 1..box)(cell[a * box + r, b * box + c]));

solve :: int_search(array1d(cell), first_fail, indomain_min) satisfy;
