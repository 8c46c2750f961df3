-- The percentage of one month's revenue that came from promotions.
SELECT sum(amount) FILTER (WHERE p_type LIKE 'PROMO%') * 100 / sum(amount) AS percentage
FROM (SELECT l_partkey, (1 - l_discount) * l_extendedprice AS amount
      FROM lineitem
      WHERE l_shipdate BETWEEN DATE '1995-09-01' AND DATE '1995-09-30') AS sale
JOIN part ON p_partkey = l_partkey;
