-- The parts that make up a notable share of German suppliers' stock.
WITH stock AS (
  SELECT ps_partkey, ps_availqty * ps_supplycost AS worth
  FROM nation
  JOIN supplier ON s_nationkey = n_nationkey
  JOIN partsupp ON ps_suppkey = s_suppkey
  WHERE n_name = 'GERMANY')
SELECT ps_partkey, sum(worth) AS worth
FROM stock
GROUP BY ps_partkey
HAVING sum(worth) > 0.0001 * (SELECT sum(worth) FROM stock)
ORDER BY 2 DESC, 1;
