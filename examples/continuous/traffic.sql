-- Clicks and visitors per minute and section, kept up to date while the files in /clicks grow.
CREATE EXTERNAL TABLE IF NOT EXISTS clicks (at timestamp, visitor text, page text) USING csv LOCATION '/clicks';
CREATE TABLE IF NOT EXISTS sections AS SELECT * FROM 'sections.csv';
CREATE TABLE IF NOT EXISTS traffic (minute timestamp, section text, clicks bigint, visitors bigint);

INSERT INTO traffic
SELECT tumble(at, '1 minute', '30 seconds') AS minute, section, count(*), count(DISTINCT visitor)
FROM clicks JOIN sections USING (page)
GROUP BY minute, section;
