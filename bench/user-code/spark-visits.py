# The peer of the reducer: one warm session that answers each line of its input with a run.
import sys
from itertools import groupby

from pyspark.sql import SparkSession

path, cores = sys.argv[1], int(sys.argv[2])
gap = 30 * 60


def visits(rows):
    for user, clicks in groupby(rows, lambda row: row[0]):
        start = last = count = 0
        for _, at in clicks:
            if count and at - last > gap:
                yield user, start, count
                count = 0
            if not count:
                start = at
            last, count = at, count + 1
        yield user, start, count


settings = {"sql.shuffle.partitions": cores, "driver.memory": "8g", "ui.enabled": "false", "sql.session.timeZone": "UTC"}
builder = SparkSession.builder.master(f"local[{cores}]").config("spark.driver.host", "127.0.0.1")
spark = builder.config(map={f"spark.{key}": value for key, value in settings.items()}).getOrCreate()

for _ in sys.stdin:
    # Seconds cross into Python faster than timestamps do.
    clicks = spark.read.parquet(path).selectExpr("user", "unix_seconds(CAST(at AS timestamp)) AS at")
    made = clicks.repartition(cores, "user").sortWithinPartitions("user", "at").rdd.mapPartitions(visits)
    table = spark.createDataFrame(made, "user string, start long, clicks int", verifySchema=False)
    totals = table.selectExpr("count(*)", "sum(clicks)", "max(clicks)", "sum(start % 60)").first()
    print(",".join(map(str, totals)), flush=True)
