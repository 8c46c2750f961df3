-- Prices and quantities of shipped items, by return flag and status.
SELECT l_returnflag, l_linestatus,
       sum(l_quantity) AS units, sum(l_extendedprice) AS gross,
       sum(net) AS net, sum(net * (1 + l_tax)) AS charged,
       avg(l_quantity) AS mean_units, avg(l_extendedprice) AS mean_gross, avg(l_discount) AS mean_discount,
       count(*) AS items
FROM (SELECT *, l_extendedprice * (1 - l_discount) AS net FROM lineitem) AS item
WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL '90 days'
GROUP BY 1, 2
ORDER BY 1, 2;
