-- The hundred dearest of the orders for more than 300 units.
SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity) AS units
FROM orders
JOIN customer ON c_custkey = o_custkey
JOIN lineitem ON l_orderkey = o_orderkey
WHERE o_orderkey IN (SELECT bulk.l_orderkey FROM lineitem bulk GROUP BY 1 HAVING 300 < sum(bulk.l_quantity))
GROUP BY 1, 2, 3, 4, 5
ORDER BY 5 DESC, 4, 3
LIMIT 100;
