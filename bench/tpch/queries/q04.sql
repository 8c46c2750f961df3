-- One quarter's orders that had a late item, by priority.
SELECT o_orderpriority, count(*) AS late_orders
FROM orders o
WHERE EXISTS (SELECT 1 FROM lineitem l WHERE l.l_receiptdate > l.l_commitdate AND l.l_orderkey = o.o_orderkey)
  AND o_orderdate BETWEEN DATE '1993-07-01' AND DATE '1993-09-30'
GROUP BY 1
ORDER BY 1;
