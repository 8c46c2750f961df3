# One Spark session, with Hive's SerDes, that answers each line of its input: a JSON list of an action and its text.
import json
import os
import sys

from pyspark.sql import SparkSession

folder, cores = sys.argv[1], int(sys.argv[2])
os.chdir(folder)
settings = {
    "sql.shuffle.partitions": cores,
    "driver.memory": "4g",
    "driver.host": "127.0.0.1",
    "driver.extraJavaOptions": "-Duser.timezone=UTC",
    "ui.enabled": "false",
    "sql.session.timeZone": "UTC",
    "hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
    "sql.catalogImplementation": "hive",
    **json.loads(sys.argv[3]),
}
builder = SparkSession.builder.master(f"local[{cores}]")
spark = builder.config(map={f"spark.{key}": value for key, value in settings.items()}).getOrCreate()


def sql(text):
    return [[cell if cell is None else str(cell) for cell in row] for row in spark.sql(text).collect()]


def pairs(path):
    return [list(pair) for pair in spark.sparkContext.sequenceFile(path).collect()]


def avro(path):
    """The records as Avro's own reader prints them."""
    java = spark._jvm
    library = java.org.apache.avro
    reader = library.file.DataFileReader(java.java.io.File(path), library.generic.GenericDatumReader())
    records = []
    while reader.hasNext():
        records.append(json.loads(reader.next().toString()))
    return records


for line in sys.stdin:
    action, text = json.loads(line)
    try:
        answer = {"rows": {"sql": sql, "pairs": pairs, "avro": avro}[action](text)}
    except Exception as error:
        answer = {"error": "\n".join(line for line in str(error).splitlines() if not line.startswith("\t"))}
    print(json.dumps(answer), flush=True)
