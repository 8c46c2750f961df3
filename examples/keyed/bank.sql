CREATE TABLE accounts (name TEXT PRIMARY KEY, balance INT CHECK (balance >= 0));
ALTER TABLE accounts SET (change_feed = on);
UPSERT INTO accounts VALUES ('ada', 100), ('bo', 100), ('cy', 100);

BEGIN ISOLATION LEVEL REPEATABLE READ;
UPDATE accounts SET balance = balance - 30 WHERE name = 'ada';
UPDATE accounts SET balance = balance + 30 WHERE name = 'bo';
COMMIT;

SELECT name, balance FROM accounts$changes WHERE _change = 'insert' ORDER BY _position, name;
