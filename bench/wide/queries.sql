-- Features beyond TPC-H, over its tables. `-- duckdb` begins the peer's wording where that differs.

-- name: ranking windows
SELECT sum(r), sum(d) FROM (SELECT rank() OVER w AS r, dense_rank() OVER w AS d FROM orders
  WINDOW w AS (PARTITION BY o_custkey ORDER BY o_totalprice DESC)) t

-- name: a moving sum
SELECT max(s) FROM (SELECT sum(o_totalprice) OVER (PARTITION BY o_clerk ORDER BY o_orderkey ROWS 9 PRECEDING) AS s FROM orders) t

-- name: a running total
SELECT max(s) FROM (SELECT sum(o_totalprice) OVER (ORDER BY o_orderkey) AS s FROM orders) t

-- name: a frame of days
SELECT max(n) FROM (SELECT count(*) OVER (PARTITION BY o_clerk ORDER BY o_orderdate RANGE INTERVAL '30 days' PRECEDING) AS n FROM orders) t

-- name: gaps between rows
SELECT max(gap) FROM (SELECT o_orderdate - lag(o_orderdate) OVER (PARTITION BY o_custkey ORDER BY o_orderdate) AS gap FROM orders) t

-- name: the top of each group
SELECT count(*), sum(o_totalprice) FROM (SELECT o_totalprice, row_number() OVER (PARTITION BY o_clerk ORDER BY o_totalprice DESC) AS n FROM orders) t WHERE n <= 3

-- name: DISTINCT ON
SELECT count(*), sum(o_totalprice) FROM (SELECT DISTINCT ON (o_custkey) o_totalprice FROM orders ORDER BY o_custkey, o_orderkey DESC) t

-- name: several distinct counts
SELECT o_orderpriority, count(DISTINCT o_custkey), count(DISTINCT o_clerk), count(DISTINCT o_orderdate), sum(o_totalprice) FROM orders GROUP BY 1 ORDER BY 1

-- name: a cube
SELECT o_orderstatus, o_orderpriority, extract(year FROM o_orderdate), count(*), sum(o_totalprice) FROM orders GROUP BY CUBE (1, 2, 3) ORDER BY 1, 2, 3

-- name: percentiles
SELECT o_orderpriority, percentile_disc(0.9) WITHIN GROUP (ORDER BY o_totalprice), mode() WITHIN GROUP (ORDER BY o_shippriority) FROM orders GROUP BY 1 ORDER BY 1

-- name: statistics
SELECT l_returnflag, stddev(l_extendedprice), var_pop(l_quantity), corr(l_quantity, l_extendedprice) FROM lineitem GROUP BY 1 ORDER BY 1

-- name: ordered lists
SELECT max(length(s)) FROM (SELECT string_agg(o_clerk, ',' ORDER BY o_orderkey) AS s FROM orders GROUP BY o_custkey) t

-- name: arrays
SELECT count(*), sum(k) FROM (SELECT unnest(a[1:3]) AS k FROM (SELECT array_agg(o_orderkey ORDER BY o_orderkey) AS a FROM orders GROUP BY o_custkey) t) u

-- name: counting words
SELECT word, count(*) FROM (SELECT unnest(string_to_array(o_comment, ' ')) AS word FROM orders) t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10

-- name: text functions
SELECT max(upper(substr(o_comment, 3, 9)) || lpad(split_part(o_clerk, '#', 2), 12, '.')), sum(length(replace(trim(o_comment), 'e', '')) + strpos(o_comment, 'ly')) FROM orders

-- name: regular expressions
SELECT count(*) FILTER (WHERE regexp_like(o_comment, 'fur[a-z]+ly .*s$')), max(regexp_replace(o_comment, '[aeiou]+', '_', 'g')) FROM orders
-- duckdb
SELECT count(*) FILTER (WHERE regexp_matches(o_comment, 'fur[a-z]+ly .*s$')), max(regexp_replace(o_comment, '[aeiou]+', '_', 'g')) FROM orders

-- name: a pattern's groups
SELECT max((regexp_match(o_comment, '([a-z]+)ly ([a-z]+)'))[2]), max(substring(o_clerk FROM '[1-9][0-9]*')) FROM orders
-- duckdb
SELECT max(regexp_extract(o_comment, '([a-z]+)ly ([a-z]+)', 2)), max(regexp_extract(o_clerk, '[1-9][0-9]*')) FROM orders

-- name: ILIKE
SELECT count(*) FROM orders WHERE o_comment ILIKE '%Special%Requests%'

-- name: dates
SELECT date_trunc('month', o_orderdate::timestamp)::date, count(*), max(o_orderdate + INTERVAL '1 month')::date, sum(extract(dow FROM o_orderdate)) FROM orders GROUP BY 1 ORDER BY 1

-- name: printing dates
SELECT to_char(o_orderdate, 'YYYY-MM Mon'), count(*) FROM orders GROUP BY 1 ORDER BY 1
-- duckdb
SELECT strftime(o_orderdate, '%Y-%m %b'), count(*) FROM orders GROUP BY 1 ORDER BY 1

-- name: parsing dates
SELECT max(to_date(o_orderdate::text, 'YYYY-MM-DD')), min((o_orderdate::text || ' 10:30')::timestamp) FROM orders
-- duckdb
SELECT max(strptime(o_orderdate::text, '%Y-%m-%d')::date), min((o_orderdate::text || ' 10:30')::timestamp) FROM orders

-- name: printing numbers
SELECT max(to_char(o_totalprice, 'FM999,999,990.00')), max(format('%s/%s', o_custkey, o_clerk)) FROM orders
-- duckdb
SELECT max(format('{:,.2f}', o_totalprice)), max(format('{}/{}', o_custkey, o_clerk)) FROM orders

-- name: casts through text
SELECT sum(o_orderkey::text::bigint), sum(o_totalprice::text::numeric(15, 2)), max(o_totalprice::float8::text::float8) FROM orders

-- name: floating arithmetic
SELECT sum(sqrt(l_extendedprice::float8) * exp(l_discount::float8) / (1 + ln(l_quantity::float8)))::bigint FROM lineitem

-- name: decimal quotients
SELECT sum(round(l_extendedprice / l_quantity, 2)), avg(l_tax / (1 + l_discount)) FROM lineitem

-- name: reading JSON
SELECT max(doc::json ->> 'clerk'), sum((doc::json -> 'n' ->> 0)::bigint) FROM (SELECT '{"clerk": "' || o_clerk || '", "n": [' || o_custkey || ']}' AS doc FROM orders) t

-- name: reading jsonb
SELECT count(*) FROM (SELECT ('{"status": "' || o_orderstatus || '", "n": ' || o_custkey || '}')::jsonb AS doc FROM orders) t WHERE doc @> '{"status": "F"}'
-- duckdb
SELECT count(*) FROM (SELECT ('{"status": "' || o_orderstatus || '", "n": ' || o_custkey || '}')::json AS doc FROM orders) t WHERE json_contains(doc, '{"status": "F"}')

-- name: making JSON
SELECT count(DISTINCT json_build_object('clerk', o_clerk, 'status', o_orderstatus)::text) FROM orders
-- duckdb
SELECT count(DISTINCT json_object('clerk', o_clerk, 'status', o_orderstatus)::text) FROM orders

-- name: ranges
SELECT count(*) FROM lineitem WHERE daterange(l_shipdate, l_receiptdate) @> l_commitdate
-- duckdb
SELECT count(*) FROM lineitem WHERE l_commitdate >= l_shipdate AND l_commitdate < l_receiptdate

-- name: set operations
SELECT count(*) FROM (SELECT l_partkey, l_suppkey FROM lineitem WHERE l_returnflag = 'R' INTERSECT SELECT ps_partkey, ps_suppkey FROM partsupp
  EXCEPT SELECT l_partkey, l_suppkey FROM lineitem WHERE l_quantity = 1) t

-- name: EXCEPT ALL
SELECT count(*) FROM (SELECT o_custkey FROM orders EXCEPT ALL SELECT c_custkey FROM customer) t

-- name: NOT IN
SELECT count(*) FROM customer WHERE c_custkey NOT IN (SELECT o_custkey FROM orders WHERE o_totalprice > 200000)

-- name: EXISTS under OR
SELECT count(*) FROM customer c WHERE c_acctbal < 0 OR EXISTS (SELECT 1 FROM orders WHERE o_custkey = c_custkey AND o_totalprice > 50 * c_acctbal)

-- name: subqueries as values
SELECT sum((SELECT count(*) FROM orders WHERE o_custkey = c_custkey)), max((SELECT max(o_orderdate) FROM orders WHERE o_custkey = c_custkey)) FROM customer

-- name: LATERAL with a limit
SELECT sum(o_totalprice) FROM customer, LATERAL (SELECT o_totalprice FROM orders WHERE o_custkey = c_custkey ORDER BY o_totalprice DESC LIMIT 2) t

-- name: a full join
SELECT count(*), count(c_custkey), count(o_orderkey) FROM (SELECT * FROM customer WHERE c_acctbal > 0) c FULL JOIN orders ON o_custkey = c_custkey

-- name: a join on bands
SELECT band, count(*) FROM orders JOIN (SELECT n AS band, n * 1000 AS low FROM generate_series(0, 599) g(n)) b
  ON o_totalprice >= low AND o_totalprice < low + 1000 GROUP BY 1 ORDER BY 1

-- name: a self-join with an inequality
SELECT count(*) FROM orders WHERE o_orderkey IN (SELECT a.l_orderkey FROM lineitem a JOIN lineitem b ON a.l_orderkey = b.l_orderkey AND a.l_shipmode <> b.l_shipmode)

-- name: recursion
WITH RECURSIVE tree (key, depth) AS (SELECT 1::bigint, 0 UNION ALL SELECT c_custkey::bigint, depth + 1 FROM tree JOIN customer ON c_custkey / 4 = key)
SELECT count(*), max(depth) FROM tree

-- name: a deep page
SELECT o_orderkey, o_comment FROM orders ORDER BY o_totalprice DESC, o_orderkey LIMIT 10 OFFSET 100000

-- name: the first rows
SELECT count(*) FROM (SELECT * FROM lineitem LIMIT 1000) t

-- name: distinct rows
SELECT count(*) FROM (SELECT DISTINCT o_comment, o_orderstatus FROM orders) t

-- name: a large result
SELECT c_custkey, c_name, c_acctbal, c_comment FROM customer ORDER BY c_custkey
