array[int, int] of int: machine;
array[int, int] of int: hours;
set of int: Job = index_set_1of2(hours);
set of int: Step = index_set_2of2(hours);
array[Job, Step] of var 0..sum(hours): start;
var 0..sum(hours): finish;

constraint forall(j in Job, s in Step)(
  start[j, s] + hours[j, s] <= if s < max(Step) then start[j, s + 1] else finish endif);

constraint forall(j, k in Job, s, t in Step where j < k /\ machine[j, s] = machine[k, t])(
  start[j, s] + hours[j, s] <= start[k, t] \/ start[k, t] + hours[k, t] <= start[j, s]);

array[int] of var bool: is_before = [start[j, s] + hours[j, s] <= start[k, t] |
  j, k in Job, s, t in Step where j < k /\ machine[j, s] = machine[k, t]];

solve :: seq_search([
  bool_search(is_before, input_order, indomain_max),
  int_search([finish] ++ array1d(start), smallest, indomain_min)]) minimize finish;
