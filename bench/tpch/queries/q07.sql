-- Trade between France and Germany, by direction and year.
SELECT seller.n_name AS exporter, buyer.n_name AS importer, extract(year FROM l_shipdate) AS shipped_in,
       sum((1 - l_discount) * l_extendedprice) AS trade
FROM lineitem
JOIN supplier ON s_suppkey = l_suppkey
JOIN nation seller ON seller.n_nationkey = s_nationkey
JOIN orders ON o_orderkey = l_orderkey
JOIN customer ON c_custkey = o_custkey
JOIN nation buyer ON buyer.n_nationkey = c_nationkey
WHERE l_shipdate >= DATE '1995-01-01' AND l_shipdate < DATE '1997-01-01'
  AND (seller.n_name = 'GERMANY' AND buyer.n_name = 'FRANCE' OR seller.n_name = 'FRANCE' AND buyer.n_name = 'GERMANY')
GROUP BY 1, 2, 3
ORDER BY 1, 2, 3;
