-- The cheapest European supplier of each brass part of size 15.
SELECT s.s_acctbal, s.s_name, n.n_name, p.p_partkey, p.p_mfgr, s.s_address, s.s_phone, s.s_comment
FROM region r
JOIN nation n ON n.n_regionkey = r.r_regionkey
JOIN supplier s ON s.s_nationkey = n.n_nationkey
JOIN partsupp offer ON offer.ps_suppkey = s.s_suppkey
JOIN part p ON p.p_partkey = offer.ps_partkey
WHERE r.r_name = 'EUROPE' AND p.p_type LIKE '%BRASS' AND p.p_size = 15
  AND offer.ps_supplycost = (
    SELECT min(rival.ps_supplycost)
    FROM partsupp rival
    JOIN supplier ON s_suppkey = rival.ps_suppkey
    JOIN nation ON n_nationkey = s_nationkey
    JOIN region ON r_regionkey = n_regionkey
    WHERE r_name = 'EUROPE' AND rival.ps_partkey = p.p_partkey)
ORDER BY 1 DESC, 3, 2, 4
LIMIT 100;
