-- The ten most valuable unshipped orders of one market segment.
SELECT l_orderkey, sum((1 - l_discount) * l_extendedprice) AS unshipped, o_orderdate, o_shippriority
FROM lineitem
JOIN orders ON o_orderkey = l_orderkey AND o_orderdate < DATE '1995-03-15'
JOIN customer ON c_custkey = o_custkey AND c_mktsegment = 'BUILDING'
WHERE l_shipdate > DATE '1995-03-15'
GROUP BY 1, 3, 4
ORDER BY unshipped DESC, o_orderdate, l_orderkey
LIMIT 10;
