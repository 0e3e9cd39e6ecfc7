include "table.mzn";

int: n;
int: values;
array[int, int] of int: scope;
array[int, int, int] of int: allowed;
array[1..n] of var 1..values: x;

constraint forall(t in index_set_1of2(scope))(table([x[i] | i in scope[t, ..]], allowed[t, .., ..]));

solve :: int_search(x, first_fail, indomain_min) satisfy;
