"""Processors written for PySpark alone, with what they take and emit."""

from datetime import datetime, timedelta
from decimal import Decimal

import pandas as pd
from pyspark.sql import Row
from pyspark.sql.streaming import StatefulProcessor
from pyspark.sql.types import ArrayType, LongType, StringType, StructField, StructType

PLAIN_TEXT = {"id": object, "text": object}  # Spark cannot send the strings of pandas 3


class AllStates(StatefulProcessor):
    def init(self, handle):
        self.total = handle.getValueState("total", StructType([StructField("sum", LongType())]))
        self.recent = handle.getListState("recent", "n long, at timestamp")
        self.tags = handle.getMapState("tags", "tag string", "seen int")

    def handleInitialState(self, key, initialState, timerValues):
        self.total.update((initialState.start,))

    def handleInputRows(self, key, rows, timerValues):
        existed = self.total.exists()
        for row in rows:
            self.total.update(((self.total.get() or (0,))[0] + (row.n or 0),))
            self.recent.appendValue((row["n"], row.ts))
            self.tags.updateValue((row.tag,), ((self.tags.getValue((row.tag,)) or (0,))[0] + 1,))
        recent = list(self.recent.get())
        self.recent.put(recent[-2:])
        if self.tags.containsKey(("drop",)):
            self.tags.removeKey(("drop",))
            self.total.clear()
        times = (timerValues.getCurrentProcessingTimeInMs(), timerValues.getCurrentWatermarkInMs())
        shown = (existed, self.total.get(), recent, sorted(self.tags.iterator(), key=repr), times)
        yield Row(text=repr(shown), id=key[0])


class Sessions(StatefulProcessor):
    """Each key's rows are reported five seconds after its last."""

    def init(self, handle):
        self.handle = handle
        self.seen = handle.getListState("seen", StructType([StructField("tags", ArrayType(StringType()))]))

    def handleInputRows(self, key, rows, timerValues):
        rows = list(rows)
        self.seen.appendList([([row.tag, None],) for row in rows])
        for timer in list(self.handle.listTimers()):
            self.handle.deleteTimer(timer)
        last = int(max(row.ts for row in rows).timestamp() * 1000)
        for delay in (5000, 5000, 6000):
            self.handle.registerTimer(last + delay)
        yield Row(id=key[0], text=f"{len(rows)} rows at {timerValues.getCurrentWatermarkInMs()}")

    def handleExpiredTimer(self, key, timerValues, expiredTimerInfo):
        times = (expiredTimerInfo.getExpiryTimeInMs(), timerValues.getCurrentWatermarkInMs())
        yield Row(id=key[0], text=repr((times, sorted(self.handle.listTimers()), list(self.seen.get()))))
        self.seen.clear()


class Types(StatefulProcessor):
    def init(self, handle):
        self.last = handle.getValueState("last", "d date, x decimal(9,2), f float, m map<string,int>, b binary")

    def handleInputRows(self, key, rows, timerValues):
        for row in rows:
            before = self.last.get()
            self.last.update((row.ts.date(), Decimal("1.25") * (row.n or 0), 0.1, {"n": row.n}, b"ab"))
            shown = before and (*before[:4], bytes(before[4]))
            yield Row(id=key[0], text=repr((row, shown)), at=row.ts + timedelta(hours=1), pair=Row(b=[1.5], a=row.n))


def name_of(key):
    """Under pandas 3, Spark gives a NULL key as NaN, and to timers as "NaN"."""
    return "none" if pd.isna(key[0]) or key[0] == "NaN" else key[0]


class Frames(StatefulProcessor):
    def init(self, handle):
        self.handle = handle
        self.total = handle.getValueState("total", "sum double, last timestamp")

    def handleInitialState(self, key, initialState, timerValues):
        self.total.update((float(initialState.at[0, "start"]), datetime(2000, 1, 1)))

    def handleInputRows(self, key, rows, timerValues):
        frame = pd.concat(list(rows))
        total = (self.total.get() or (0.0,))[0] + frame["n"].sum()
        self.total.update((total, frame["ts"].max()))
        self.handle.registerTimer(int(frame["ts"].max().timestamp() * 1000) + 4000)
        text = f"{total} {frame['n'].astype(float).tolist()} {list(frame.columns)}"
        yield pd.DataFrame({"text": text, "id": name_of(key), "at": frame["ts"], "n": frame["n"]}).astype(PLAIN_TEXT)

    def handleExpiredTimer(self, key, timerValues, expiredTimerInfo):
        yield pd.DataFrame({"id": [name_of(key)], "text": ["quiet"], "at": [self.total.get()[1]], "n": [None]}).astype(
            PLAIN_TEXT
        )


class Restamp(StatefulProcessor):
    def init(self, handle):
        pass

    def handleInputRows(self, key, rows, timerValues):
        for row in rows:
            yield Row(id=key[0], at=row.ts + timedelta(seconds=1))
