-- Brazil's share of the American market for one type of part.
WITH sale AS (
  SELECT extract(year FROM o_orderdate) AS ordered_in, origin.n_name AS origin, (1 - l_discount) * l_extendedprice AS amount
  FROM part
  JOIN lineitem ON l_partkey = p_partkey
  JOIN orders ON o_orderkey = l_orderkey
  JOIN customer ON c_custkey = o_custkey
  JOIN nation market ON market.n_nationkey = c_nationkey
  JOIN region ON r_regionkey = market.n_regionkey
  JOIN supplier ON s_suppkey = l_suppkey
  JOIN nation origin ON origin.n_nationkey = s_nationkey
  WHERE p_type = 'ECONOMY ANODIZED STEEL' AND r_name = 'AMERICA'
    AND o_orderdate >= DATE '1995-01-01' AND o_orderdate < DATE '1997-01-01')
SELECT ordered_in, sum(CASE origin WHEN 'BRAZIL' THEN amount ELSE 0 END) / sum(amount) AS share
FROM sale
GROUP BY ordered_in
ORDER BY ordered_in;
