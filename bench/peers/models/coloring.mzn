int: n;
int: colors;
array[int, 1..2] of int: edge;
array[1..n] of var 1..colors: color;

constraint forall(e in index_set_1of2(edge))(color[edge[e, 1]] != color[edge[e, 2]]);

solve :: int_search(color, first_fail, indomain_min) satisfy;
