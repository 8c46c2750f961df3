-- How many customers have placed each number of ordinary orders.
WITH placed AS (
  SELECT count(o_orderkey) AS orders
  FROM customer
  LEFT JOIN orders ON o_custkey = c_custkey AND NOT o_comment LIKE '%special%requests%'
  GROUP BY c_custkey)
SELECT orders, count(*) AS customers
FROM placed
GROUP BY orders
ORDER BY customers DESC, orders DESC;
