-- What middling discounts on small quantities cost in one year.
SELECT sum(l_discount * l_extendedprice) AS given_away
FROM lineitem
WHERE l_quantity < 24 AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01
  AND l_shipdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31';
