-- The twenty customers whose returns cost most in one quarter.
SELECT c_custkey, c_name, sum((1 - l_discount) * l_extendedprice) AS lost, c_acctbal, n_name, c_address, c_phone, c_comment
FROM nation
JOIN customer ON c_nationkey = n_nationkey
JOIN orders ON o_custkey = c_custkey
JOIN lineitem ON l_orderkey = o_orderkey
WHERE l_returnflag = 'R' AND o_orderdate BETWEEN DATE '1993-10-01' AND DATE '1993-12-31'
GROUP BY 1, 2, 4, 5, 6, 7, 8
ORDER BY lost DESC, c_custkey
LIMIT 20;
