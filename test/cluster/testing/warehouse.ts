// A place with one of everything that a catalog can hold, under awkward names.

export const warehouseFiles = {
  "in/sales.csv": "shop;amount;day\nnorth;1,50;31/01/2027\nsouth;2,25;01/02/2027\n",
  "in/found/day=2027-01-02/a.csv": "n\n1\n",
  "in/listed/day=2027-01-02/a.csv": "n\n2\n",
  "in/elsewhere/a.csv": "n\n3\n",
  "odd 'name'\n%20é.txt": "",
};

export const warehouseModule = "export function twice(n: number): number { return 2 * n; } // '$$\\\n";

export const warehouseScope = `
CREATE DATABASE [Fleet]]s]; CREATE DATABASE [default]; USE DATABASE [Fleet]]s]; CREATE SCHEMA [public]; USE SCHEMA [public];
CREATE TABLE Rides (rider string, km double?, grade char, tags SQL.MAP<string, int?>, price decimal, day DateTime,
    INDEX byRider CLUSTERED (rider DESC) PARTITIONED BY (day) DISTRIBUTED BY RANGE (rider) INTO 3);
CREATE STATISTICS [s 1] ON Rides (km) WITH FULLSCAN;
ALTER TABLE Rides ADD PARTITION (new DateTime(2027, 1, 2)), PARTITION (new DateTime(2027, 1, 3));
INSERT INTO Rides (rider, km, grade, price) PARTITION (new DateTime(2027, 1, 2)) VALUES ("ann", 2.5, 'a', 1.5m);
CREATE TABLE Spread (id int) DISTRIBUTED BY HASH (id) INTO 2;
CREATE VIEW Zed AS SELECT rider, km FROM Rides;
CREATE VIEW Abe AS SELECT rider, "$$;'" AS odd FROM Zed;
CREATE TYPE Pair AS TABLE (a int, b string);
CREATE OR REPLACE FUNCTION Far(@least double = 1) RETURNS @r TABLE (rider string) AS
BEGIN // a comment;\r
    @r = SELECT rider FROM Rides WHERE km > @least;
END;
CREATE PROCEDURE master.dbo.Clear() AS BEGIN TRUNCATE TABLE nothing; END;
CREATE PACKAGE Limits AS BEGIN EXPORT @most = 3; END;
CREATE MODULE maths FROM "./maths.ts";
`;

export const warehouseSql = `
CREATE DATABASE shop; CREATE SCHEMA shop."a ""b";
CREATE TABLE shop."a ""b"."it's.
\\d" ("x""y" varchar(3) PRIMARY KEY COMMENT 'a''b\r\n\\q --', lo int CHECK (lo > 0), hi int DEFAULT 1 + 2, gone int, ok boolean,
  at timestamptz(3), span interval day to second(2), code char(2)[], CONSTRAINT ordered CHECK (lo < hi)) COMMENT '$$ :x';
ALTER TABLE shop."a ""b"."it's.
\\d" DROP gone, RENAME lo TO was, RENAME hi TO lo, ALTER ok SET DEFAULT 1 = 1 AND true, ADD later int NOT NULL DEFAULT 7;
CREATE TABLE shapes AS SELECT ROW(1, 'a') AS pair, avg(n) AS mean, 1.5::numeric / 7 AS part, 1.50 AS exact FROM generate_series(1, 2) n;
CREATE TABLE hits (url text) PARTITION BY COLUMN (day date, at timestamptz, shop text) CLUSTERED BY (url) INTO 2 BUCKETS;
INSERT INTO hits VALUES ('/a', '2027-01-02', '2027-01-02 03:04+02', 'it''s'), ('/b', NULL, NULL, '');
CREATE TABLE counted (a serial, b bigint GENERATED ALWAYS AS IDENTITY (START -5 INCREMENT -2), n int);
INSERT INTO counted (n) VALUES (1), (2);
CREATE UNIQUE INDEX once ON shapes (exact);
CREATE TABLE child (id int PRIMARY KEY, up int REFERENCES child, shape numeric(3,2) REFERENCES shapes (exact) ON DELETE CASCADE);
CREATE EXTERNAL TABLE sales LOCATION 'in/sales.csv';
ALTER TABLE sales RENAME shop TO spare, RENAME amount TO shop, RENAME spare TO amount;
CREATE EXTERNAL TABLE found USING csv LOCATION 'in/found';
CREATE EXTERNAL TABLE listed (n int) USING csv WITH ('header' = 'true') PARTITION BY COLUMN (day date) LOCATION 'in/listed';
ALTER TABLE listed ADD PARTITION (day = '2027-01-09') LOCATION 'in/elsewhere';
CREATE TABLE kept USING orc WITH ('compression' = 'zstd') LOCATION 'out/kept' AS SELECT 1 AS n;
CREATE TABLE grown (a int); CREATE VIEW z_star AS SELECT * FROM grown; ALTER TABLE grown ADD b int;
CREATE VIEW z_plain (u) AS SELECT url FROM hits; CREATE VIEW a_plain AS SELECT count(*) FROM z_plain;
COMMENT ON VIEW a_plain IS 'counts';
CREATE VIEW on_files AS SELECT n FROM 'in/elsewhere/a.csv' UNION ALL SELECT n FROM listed;
CREATE VIEW on_scope AS SELECT odd FROM "Fleet]s"."public"."Abe";
USE shop; CREATE TABLE t (n int); CREATE VIEW master.public.moved AS SELECT n FROM t;
SET search_path = "a ""b", public; CREATE VIEW two AS SELECT n FROM t;
USE master; CREATE TYPE shop.public.size AS ENUM ('s', 'it''s'); CREATE SEQUENCE shop.public.tick AS int START 5 CYCLE;
CREATE FUNCTION z_top(low int DEFAULT 1) RETURNS int STRICT RETURN (SELECT max(a) + low FROM grown); COMMENT ON FUNCTION z_top IS 'top';
CREATE DOMAIN z_odd AS int NOT NULL DEFAULT 1 CHECK (VALUE % 2 = 1); CREATE TYPE a_pair AS (n z_odd, size shop.public.size[]);
CREATE TABLE a_typed (id int DEFAULT nextval('shop.public.tick'), top int DEFAULT z_top(), pair a_pair, tag text);
CREATE UNIQUE INDEX tagged ON a_typed (lower(tag)) WHERE id > 0; CREATE MATERIALIZED VIEW a_kept AS SELECT tag, pair FROM a_typed WITH NO DATA;
ALTER TABLE a_typed RENAME tag TO label;
CREATE TABLE dropped AS SELECT 1 AS n; DROP TABLE dropped;
`;

/** It reads all that has rows. */
export const warehouseQuery = `
SELECT (SELECT string_agg(concat_ws(' ', amount, shop, day), '; ' ORDER BY day) FROM sales), (SELECT max(day) FROM found),
  (SELECT sum(n) FROM on_files), (SELECT * FROM a_plain), (SELECT * FROM on_scope), (SELECT n FROM kept),
  (SELECT pair::text FROM shapes), (SELECT url FROM hits WHERE shop = 'it''s')`;
