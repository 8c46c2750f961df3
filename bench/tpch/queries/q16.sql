-- How many suppliers without complaints offer each kind of part.
SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) AS suppliers
FROM part
JOIN partsupp ON ps_partkey = p_partkey
WHERE ps_suppkey NOT IN (SELECT s_suppkey FROM supplier WHERE s_comment LIKE '%Customer%Complaints%')
  AND p_size IN (3, 9, 14, 19, 23, 36, 45, 49) AND p_type NOT LIKE 'MEDIUM POLISHED%' AND p_brand <> 'Brand#45'
GROUP BY 1, 2, 3
ORDER BY 4 DESC, 1, 2, 3;
