-- Profit on green parts, by the supplier's nation and year.
SELECT n_name, extract(year FROM o_orderdate) AS ordered_in,
       sum((1 - l_discount) * l_extendedprice - l_quantity * ps_supplycost) AS profit
FROM lineitem
JOIN orders ON o_orderkey = l_orderkey
JOIN partsupp ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey
JOIN supplier ON s_suppkey = l_suppkey
JOIN nation ON n_nationkey = s_nationkey
JOIN part ON p_partkey = l_partkey
WHERE p_name LIKE '%green%'
GROUP BY 1, 2
ORDER BY 1, 2 DESC;
