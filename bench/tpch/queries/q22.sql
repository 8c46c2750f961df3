-- Well-funded customers in seven countries who have never ordered.
WITH candidate AS (
  SELECT c_custkey, c_acctbal, left(c_phone, 2) AS country
  FROM customer
  WHERE left(c_phone, 2) IN ('13', '17', '18', '23', '29', '30', '31'))
SELECT country, count(*) AS customers, sum(c_acctbal) AS funds
FROM candidate c
WHERE NOT EXISTS (SELECT 1 FROM orders WHERE o_custkey = c.c_custkey)
  AND c_acctbal > (SELECT avg(c_acctbal) FROM candidate WHERE c_acctbal > 0)
GROUP BY 1
ORDER BY 1;
