-- The supplier with the highest revenue in one quarter.
WITH earned (supplier, amount) AS (
  SELECT l_suppkey, sum((1 - l_discount) * l_extendedprice)
  FROM lineitem
  WHERE l_shipdate BETWEEN DATE '1996-01-01' AND DATE '1996-03-31'
  GROUP BY 1)
SELECT s_suppkey, s_name, s_address, s_phone, amount
FROM earned
JOIN supplier ON s_suppkey = earned.supplier
WHERE amount = (SELECT max(amount) FROM earned)
ORDER BY 1;
