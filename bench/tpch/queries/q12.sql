-- Late deliveries by mail and ship, for pressing and other orders.
SELECT l_shipmode,
       count(*) FILTER (WHERE o_orderpriority IN ('1-URGENT', '2-HIGH')) AS pressing,
       count(*) FILTER (WHERE o_orderpriority NOT IN ('1-URGENT', '2-HIGH')) AS other
FROM lineitem
JOIN orders ON o_orderkey = l_orderkey
WHERE l_receiptdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
  AND l_shipdate < l_commitdate AND l_receiptdate > l_commitdate AND l_shipmode IN ('SHIP', 'MAIL')
GROUP BY 1
ORDER BY 1;
