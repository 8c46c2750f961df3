-- Canadian suppliers who hold too many of some forest-coloured part.
SELECT s_name, s_address
FROM nation
JOIN supplier ON s_nationkey = n_nationkey
WHERE n_name = 'CANADA' AND s_suppkey IN (
  SELECT held.ps_suppkey
  FROM partsupp held
  WHERE held.ps_partkey IN (SELECT p_partkey FROM part WHERE p_name LIKE 'forest%')
    AND 2 * held.ps_availqty > (
      SELECT sum(l_quantity)
      FROM lineitem
      WHERE l_shipdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
        AND l_suppkey = held.ps_suppkey AND l_partkey = held.ps_partkey))
ORDER BY 1;
