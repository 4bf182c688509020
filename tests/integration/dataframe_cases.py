"""The DataFrame calls in dataframes.test. Run as a script, this records what a classic session of Spark answers."""

import contextlib
import datetime
import decimal
import io
import re
import sys
import tempfile
from functools import reduce
from pathlib import Path

from pyspark.sql import Row, Window, types
from pyspark.sql import functions as F

FILE = Path(__file__).with_name("dataframes.test")


def read_cases():
    return [tuple(record.split("\n----\n")) for record in FILE.read_text().strip().split("\n\n")]


def printed(call, *arguments, **options):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        call(*arguments, **options)
    return out.getvalue()


def names_for(spark):
    people = [
        (1, "ann", "ops", 10.5, 31, datetime.date(2020, 1, 5)),
        (2, "bob", "ops", None, 45, datetime.date(2021, 6, 1)),
        (3, "cy", "dev", 7.25, None, None),
        (4, None, "dev", float("nan"), 31, datetime.date(2020, 1, 5)),
        (5, "eve", None, 2.0, 28, datetime.date(2024, 2, 29)),
    ]
    nested = [(1, (1, "x", (2.5,)), [3, 1, 2], {"k": 1}), (2, None, [], {}), (3, (None, "z", None), None, None)]
    frames = {
        "p": (people, "id int, name string, dept string, pay double, age int, hired date"),
        "d": ([("ops", "NY", 1), ("dev", "SF", 2), ("hr", "LA", 3)], "dept string, city string, id long"),
        "n": (nested, "id int, s struct<a:int,b:string,c:struct<z:double>>, xs array<int>, m map<string,int>"),
        "t": ([("A", 1, 10), ("A", 5, 20), ("B", 5, 30), ("A", 10, 40), ("C", 3, 50)], "sym string, t int, qty int"),
        "q": ([("A", 1, 1.0), ("A", 3, 3.0), ("A", 8, 8.0), ("B", 6, 6.0)], "sym string, u int, bid double"),
    }
    made = {name: spark.createDataFrame(*frame) for name, frame in frames.items()}
    shared = {"F": F, "T": types, "W": Window, "Row": Row, "dt": datetime, "D": decimal.Decimal}
    return {**made, **shared, "spark": spark, "reduce": reduce, "printed": printed}


def spell(value, ordered):
    if not hasattr(value, "dtypes") or not hasattr(value, "sparkSession"):
        return value.strip() if isinstance(value, str) else repr(value)
    rows = [re.sub(r" +\|", "|", line) for line in printed(value.show, 100, truncate=False).split("\n")[3:-3]]
    return "\n".join([", ".join(map(": ".join, value.dtypes)) or "no columns", *(rows if ordered else sorted(rows))])


def answer(names, code):
    """The last line is an expression. Rows are sorted unless it orders them."""
    *steps, last = code.split("\n")
    names = dict(names)
    try:
        exec("\n".join(steps), names)
        return spell(eval(last, names), re.search(r"\.(orderBy|sort)\([^\n]*$", last) and "over(" not in last)
    except Exception as error:
        if not hasattr(error, "getCondition"):
            raise
        return f"{type(error).__name__} {(error.getCondition() or '').split('.')[0]}"


def record(spark):
    names = names_for(spark)
    records = []
    for code, *known in read_cases():
        kept = known[0] if code.startswith("# own") else answer(names, code)
        records.append(f"{code}\n----\n{kept}\n")
    FILE.write_text("\n".join(records))


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools"))
    from record import start_spark

    record(start_spark(tempfile.mkdtemp()))
