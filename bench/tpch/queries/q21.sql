-- Saudi suppliers who alone held up an order that had several suppliers.
SELECT s_name, count(*) AS delays
FROM nation
JOIN supplier ON s_nationkey = n_nationkey
JOIN lineitem late ON late.l_suppkey = s_suppkey AND late.l_commitdate < late.l_receiptdate
JOIN orders ON o_orderkey = late.l_orderkey
WHERE n_name = 'SAUDI ARABIA' AND o_orderstatus = 'F'
  AND NOT EXISTS (
    SELECT 1 FROM lineitem other
    WHERE other.l_commitdate < other.l_receiptdate AND other.l_suppkey <> late.l_suppkey AND other.l_orderkey = late.l_orderkey)
  AND EXISTS (SELECT 1 FROM lineitem other WHERE other.l_suppkey <> late.l_suppkey AND other.l_orderkey = late.l_orderkey)
GROUP BY 1
ORDER BY 2 DESC, 1
LIMIT 100;
