% Events that share a slot cost the weight of their clash.
int: n;
int: slots;
array[int, 1..3] of int: clash;
array[1..n] of var 1..slots: slot;

solve :: int_search(slot, input_order, indomain_min)
  minimize sum(c in index_set_1of2(clash))(clash[c, 3] * (slot[clash[c, 1]] = slot[clash[c, 2]]));
