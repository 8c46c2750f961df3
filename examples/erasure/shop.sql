-- A shop's customers and their orders, with the copies that pile up in ordinary use.
CREATE TABLE customers (email TEXT PRIMARY KEY, name TEXT, city TEXT);
CREATE TABLE orders (id INT, email TEXT REFERENCES customers, total NUMERIC(8, 2));
INSERT INTO customers SELECT * FROM 'raw/customers.csv';
INSERT INTO orders SELECT * FROM 'raw/orders.csv';

CREATE MATERIALIZED VIEW spending AS SELECT email, sum(total) AS total FROM orders GROUP BY email;

-- The earlier rows go to the trash.
INSERT OVERWRITE orders SELECT * FROM orders WHERE total > 0;

DO LANGUAGE usql $$
  OUTPUT (SELECT * FROM orders) TO SSTREAM "/exports/orders.ss" CLUSTERED BY email SORTED BY id INTO 4;
$$;
