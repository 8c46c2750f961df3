-- Yearly revenue from unusually small orders of some parts.
SELECT sum(small.l_extendedprice) / 7 AS per_year
FROM part p
JOIN lineitem small ON small.l_partkey = p.p_partkey
WHERE p.p_container = 'MED BOX' AND p.p_brand = 'Brand#23'
  AND small.l_quantity < (SELECT avg(usual.l_quantity) * 0.2 FROM lineitem usual WHERE usual.l_partkey = p.p_partkey);
