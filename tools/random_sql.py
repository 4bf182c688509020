"""Seeded random tables and queries. Every query has one right answer: nothing depends on the order of rows."""

import random
import re
from dataclasses import dataclass

LITERALS = {
    "int": ["0", "1", "2", "3", "-1", "-7", "10", "2147483647", "2Y", "300S"],
    "big": ["0L", "1L", "2L", "-5L", "4000000000L", "-9223372036854775808L"],
    "dbl": ["0D", "1D", "-2.5D", "0.25D", "1024D", "double('NaN')", "double('-inf')", "1.5F"],
    "dec": ["0.00", "1.50", "-2.25", "0.05", "999.99", "2.00"],
    "str": ["''", "'a'", "'b'", "'Ab c'", "' 12 '", "'3'", "'é日'", "'a,b,,c'", "'2024-02-29'", "'%'"],
    "bool": ["true", "false"],
    "date": ["DATE '2024-02-29'", "DATE '2023-12-31'", "DATE '1969-07-20'", "DATE '2024-03-10'"],
    "ts": ["TIMESTAMP '2024-03-10 01:59:59'", "TIMESTAMP '1969-12-31 23:59:59.5'", "TIMESTAMP '2024-11-03 00:30:00'"],
    "arr": ["array(1, 2, 2)", "array(3, NULL)", "array(0)", "slice(array(1), 1, 0)"],
}
SQL_TYPES = {
    "int": "INT",
    "big": "BIGINT",
    "dbl": "DOUBLE",
    "dec": "DECIMAL(7, 2)",
    "str": "STRING",
    "bool": "BOOLEAN",
    "date": "DATE",
    "ts": "TIMESTAMP",
    "arr": "ARRAY<INT>",
}
TYPES = list(SQL_TYPES)

# {T} is the type that is wanted, and {U} is any one type. Forms have bars between them.
ANY_TYPE = """coalesce({T}, {T}) | nullif({T}, {T}) | if({bool}, {T}, {T})
    | CASE WHEN {bool} THEN {T} WHEN {bool} THEN {T} END | CASE {U} WHEN {U} THEN {T} ELSE {T} END
    | greatest({T}, {T}) | least({T}, {T}, {T}) | nvl2({U}, {T}, {T}) | named_struct('x', {T}, 'y', {U}).x
    | get(array({T}, {T}), {int}) | map(1, {T}, 2, {T})[{int}] | TRY_CAST(CAST({T} AS STRING) AS {name})
    | try_variant_get(parse_json(to_json(array({T}))), '$[0]', '{name}')"""
NUMBER = """({T} + {T}) | ({T} - {int}) | ({T} * {T}) | ({T} % {T}) | (- {T}) | abs({T}) | pmod({T}, {T})
    | round({T}, 1) | bround({T}, -1) | try_add({T}, {T}) | try_multiply({T}, {int}) | CAST({dbl} AS {name})
    | CAST({big} AS {name}) | CAST({dec} AS {name}) | TRY_CAST({str} AS {name}) | CAST({bool} AS {name})"""
FORMS = {
    "int": f"""{NUMBER} | length({{str}}) | instr({{str}}, {{str}}) | ascii({{str}}) | levenshtein({{str}}, {{str}})
        | size({{arr}}) | year({{date}}) | dayofweek({{date}}) | weekofyear({{ts}}) | hour({{ts}})
        | datediff({{date}}, {{date}}) | hash({{U}}) | ({{int}} & {{int}}) | shiftleft({{int}}, {{int}})
        | bit_count({{big}}) | array_max({{arr}}) | element_at({{arr}}, 1) | aggregate({{arr}}, 0, (s, e) -> s + e)
        | find_in_set({{str}}, {{str}}) | CAST({{str}} AS INT)""",
    "big": f"""{NUMBER} | ({{big}} DIV {{int}}) | floor({{dbl}}) | ceil({{dbl}}) | unix_micros({{ts}})
        | xxhash64({{U}}, {{str}}) | timestampdiff(HOUR, {{ts}}, {{ts}}) | array_position({{arr}}, {{int}})
        | CAST({{ts}} AS BIGINT)""",
    "dbl": f"""{NUMBER} | ({{int}} / {{big}}) | try_divide({{dbl}}, {{dec}}) | sqrt({{dbl}}) | sign({{dec}})
        | nanvl({{dbl}}, {{dbl}}) | months_between({{date}}, {{ts}})""",
    "dec": f"{NUMBER} | ({{dec}} / {{dec}}) | ({{dec}} * {{big}}) | floor({{dec}}, 1) | extract(SECOND FROM {{ts}})",
    "str": """concat({str}, {str}) | upper({str}) | initcap({str}) | trim({str}) | substring({str}, {int}, {int})
        | reverse({str}) | replace({str}, {str}, {str}) | lpad({str}, 5, {str}) | left({str}, {int})
        | CAST({U} AS STRING) | concat_ws('-', {str}, {int}) | translate({str}, 'abé', 'x')
        | split_part({str}, ',', 2) | regexp_replace({str}, '[a-c]+', '<$0>') | hex({big}) | md5({str})
        | date_format({ts}, 'yyyy-MM-dd EEE hh:mm a') | to_json(array({U})) | substring_index({str}, ',', {int})
        | typeof({U}) | get_json_object(to_json(named_struct('a', {U})), '$.a') | array_join({arr}, ';')
        | format_number({dec}, 1)""",
    "bool": """({U} = {U}) | ({U} <> {U}) | ({U} < {U}) | ({U} >= {U}) | ({U} <=> {U}) | ({U} IS NULL)
        | ({U} IN ({U}, {U})) | ({U} NOT IN ({U}, NULL)) | ({U} BETWEEN {U} AND {U}) | ({bool} AND {bool})
        | ({bool} OR {bool}) | (NOT {bool}) | ({int} < {dec}) | ({big} = {dbl}) | ({date} <= {ts})
        | ({str} LIKE 'a%') | ({str} ILIKE '_B%') | ({str} RLIKE '^[0-9 ]+$') | contains({str}, {str})
        | array_contains({arr}, {int}) | exists({arr}, e -> e > {int}) | isnan({dbl}) | ({bool} IS NOT TRUE)""",
    "date": """date_add({date}, {int} % 1000) | add_months({date}, {int} % 100) | last_day({date})
        | trunc({date}, 'quarter') | CAST({ts} AS DATE) | next_day({date}, 'tue') | ({date} - INTERVAL 1 YEAR)""",
    "ts": """({ts} + INTERVAL 90 MINUTES) | ({ts} - INTERVAL '1 01' DAY TO HOUR) | ({ts} + INTERVAL 1 MONTH)
        | date_trunc('day', {ts}) | CAST({date} AS TIMESTAMP) | timestamp_seconds({int})
        | from_utc_timestamp({ts}, 'Asia/Kolkata') | time_bucket(INTERVAL 7 HOURS, {ts}) | ({date} + ({ts} - {ts}))""",
    "arr": """array({int}, {int}) | concat({arr}, {arr}) | array_distinct({arr}) | sort_array({arr})
        | array_sort({arr}) | transform({arr}, e -> e + {int}) | filter({arr}, e -> e <> {int})
        | array_union({arr}, {arr}) | array_except({arr}, {arr}) | array_remove({arr}, {int})
        | array_append({arr}, {int}) | array_compact({arr}) | zip_with({arr}, {arr}, (x, y) -> x - y)""",
}
AGGREGATES = """count(*) | count({U}) | min({U}) | max({U}) | sum({int}) | sum({dec}) | avg({dec})
    | sum({big} % 1000) | bool_or({bool}) | count_if({bool}) | bit_xor({int}) | max_by({U}, @id) | avg({int} % 1000)
    | sum({int}) FILTER (WHERE {bool})"""
GROUP_AGGREGATES = f"""{AGGREGATES} | count(DISTINCT {{U}}) | sum(DISTINCT {{int}})
    | sort_array(collect_list({{str}})) | sort_array(collect_set({{int}})) | median({{int}})
    | round(var_pop({{int}} % 100), 6)"""
OFFSET_FUNCTIONS = (
    """row_number() | lag({T}) | lead({T}, 2, {T}) | lag({T}) IGNORE NULLS | ntile(3) | counter_diff(abs({int} % 50))"""
)
RANKS = "rank() | dense_rank() | percent_rank() | cume_dist()"
FRAMES = """ | ROWS 2 PRECEDING | ROWS BETWEEN 1 FOLLOWING AND 3 FOLLOWING
    | ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING
    | ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"""
JOINS = ["INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"]
ZONES = ["UTC", "America/New_York", "Asia/Kolkata"]


@dataclass
class Generator:
    rng: random.Random

    def choose(self, forms: str) -> str:
        return " ".join(self.rng.choice(forms.split("|")).split())

    def fill(self, form: str, aliases: str, depth: int, wanted: str | None = None) -> str:
        """Each letter of `aliases` names a table whose columns may be used."""
        same = {"T": wanted or self.rng.choice(TYPES), "U": self.rng.choice(TYPES)}
        form = form.replace("{name}", SQL_TYPES[same["T"]]).replace("@", f"{aliases[0]}.")
        return re.sub(r"\{(\w+)\}", lambda found: self.value(same.get(found[1], found[1]), aliases, depth), form)

    def value(self, kind: str, aliases: str, depth: int) -> str:
        if depth > 0 and self.rng.random() < 0.6:
            forms = ANY_TYPE if self.rng.random() < 0.25 else FORMS[kind]
            return self.fill(self.choose(forms), aliases, depth - 1, kind)
        return f"{self.rng.choice(aliases)}.{kind}_" if self.rng.random() < 0.75 else self.rng.choice(LITERALS[kind])

    def several(self, forms: str, aliases: str, depth: int = 1) -> str:
        return ", ".join(self.fill(self.choose(forms), aliases, depth) for _ in range(self.rng.randint(1, 3)))

    def table(self, name: str) -> str:
        def cell(kind: str) -> str:
            return f"CAST({self.rng.choice([*LITERALS[kind], 'NULL'])} AS {SQL_TYPES[kind]})"

        rows = [f"({i}, {', '.join(map(cell, TYPES))})" for i in range(self.rng.randint(1, 14))]
        columns = ", ".join(f"{kind}_" for kind in TYPES)
        return f"CREATE OR REPLACE TEMP VIEW {name} AS VALUES {', '.join(rows)} AS v(id, {columns})"

    def setup(self) -> list[str]:
        settings = [
            f"SET TIME ZONE '{self.rng.choice(ZONES)}'",
            f"SET spark.sql.ansi.enabled = {self.rng.random() < 0.4}",
        ]
        return [*settings, self.table("a"), self.table("b")]

    def where(self, aliases: str) -> str:
        return self.fill(" WHERE {bool}", aliases, 2) if self.rng.random() < 0.4 else ""

    def key_pair(self) -> tuple[str, str]:
        kind = self.rng.choice(TYPES)
        return f"a.{kind}_", f"b.{kind}_"

    def condition(self) -> str:
        left, right = self.key_pair()
        test = f"{left} {self.rng.choice(['=', '=', '<=>', '<', '>='])} {right}"
        return self.fill(f"{test} {self.choose(' | | AND {bool} | OR {bool}')}", "ab", 1)

    def projection(self) -> str:
        return f"SELECT {self.several('{T}', 'a', 3)} FROM a{self.where('a')}"

    def grouping(self) -> str:
        kinds = self.rng.sample([kind for kind in TYPES if kind != "dbl"], 2)
        keys = ", ".join(f"{self.value(kind, 'a', 1)} k{i}" for i, kind in enumerate(kinds))
        groups = self.choose("k0 | k0, k1 | ROLLUP (k0, k1) | CUBE (k0, k1)")
        shown = "k0, k1" if "k1" in groups else "k0"
        having = self.choose(" | | HAVING count(*) > 1")
        rows = f"(SELECT *, {keys} FROM a{self.where('a')}) a"
        return f"SELECT {shown}, {self.several(GROUP_AGGREGATES, 'a')} FROM {rows} GROUP BY {groups} {having}"

    def total(self) -> str:
        return f"SELECT {self.several(GROUP_AGGREGATES, 'a', 2)} FROM a{self.where('a')}"

    def join(self) -> str:
        kind = self.rng.choice(JOINS)
        seen = "a" if " " in kind else "ab"
        return f"SELECT a.id, {self.several('{T}', seen)} FROM a {kind} JOIN b ON {self.condition()}{self.where(seen)}"

    def asof_join(self) -> str:
        time, comparison = self.choose("a.id | a.int_ % 20 | a.dec_"), self.choose(">= | > | <= | <")
        match = f"MATCH_CONDITION ({time} {comparison} b.id) ON {self.condition()}"
        # Spark mistakes a NULL right key for a value.
        keys = " AND ".join(["true", *(f"b.{name} IS NOT NULL" for name in re.findall(r" = b\.(\w+)", match))])
        right = f"(SELECT * FROM b WHERE {keys}) b"
        return f"SELECT a.id, b.id FROM a {self.choose('LEFT | INNER')} ASOF JOIN {right} {match}{self.where('ab')}"

    def window(self) -> str:
        partition = self.choose(" | PARTITION BY a.bool_ | PARTITION BY a.id % 3 | PARTITION BY a.str_")
        order = f"ORDER BY a.{self.rng.choice(TYPES)}_ {self.choose(' | DESC | NULLS LAST | DESC NULLS FIRST')}"
        forms, over = self.rng.choice(
            [
                (OFFSET_FUNCTIONS, f"{order}, a.id"),
                (f"{RANKS} | {AGGREGATES}", order),
                (
                    f"{AGGREGATES} | first({{U}}) | last({{U}}, true) | nth_value({{U}}, 2)",
                    f"{order}, a.id {self.choose(FRAMES)}",
                ),
                (AGGREGATES, "ORDER BY a.dec_ RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING"),
            ]
        )
        return f"SELECT a.id, {self.fill(self.choose(forms), 'a', 1)} OVER ({partition} {over}) FROM a{self.where('a')}"

    def top_ranks(self) -> str:
        partition = self.choose(" | PARTITION BY a.bool_ | PARTITION BY a.id % 3, a.str_")
        order = f"ORDER BY a.{self.rng.choice(TYPES)}_ {self.choose(' | DESC | NULLS LAST')}"
        rank = self.rng.choice([f"row_number() OVER ({partition} {order}, a.id)", f"rank() OVER ({partition} {order})"])
        return f"SELECT id, r FROM (SELECT a.id, {rank} r FROM a) WHERE r {self.choose('= 1 | = 2 | <= 3 | < 3')}"

    def totals(self) -> str:
        partition = self.choose(" | PARTITION BY a.bool_ | PARTITION BY a.dec_, a.str_")
        return f"SELECT a.id, {self.fill(self.choose(AGGREGATES), 'a', 1)} OVER ({partition}) FROM a{self.where('a')}"

    def subquery(self) -> str:
        left, right = self.key_pair()
        inner = f"FROM b WHERE {self.rng.choice([self.condition(), self.value('bool', 'b', 1)])}"
        scalar = f"(SELECT {self.fill(self.choose(AGGREGATES), 'b', 0)} {inner})"
        test = self.rng.choice([f"EXISTS (SELECT 1 {inner})", f"{left} IN (SELECT {right} {inner})"])
        return self.rng.choice(
            [f"SELECT a.id, {scalar} s FROM a", f"SELECT a.id FROM a WHERE {self.choose(' | NOT')} {test}"]
        )

    def set_operation(self) -> str:
        kinds = self.rng.sample([kind for kind in TYPES if kind != "dbl"], 2)
        first, second = (f"SELECT {', '.join(self.value(kind, t, 1) for kind in kinds)} FROM {t}" for t in "ab")
        return f"{first} {self.choose('UNION | INTERSECT | EXCEPT')} {self.choose(' | ALL')} {second}"

    def top_rows(self) -> str:
        order = self.fill(f"coalesce({{T}}, NULL) {self.choose(' | DESC | NULLS LAST')}", "a", 1)
        return f"SELECT a.id FROM a{self.where('a')} ORDER BY {order}, a.id LIMIT 4 OFFSET {self.rng.randint(0, 2)}"

    def generation(self) -> str:
        rows = self.fill(f"{self.choose(' | OUTER')} posexplode({{arr}})", "a", 2)
        return f"SELECT a.id, p, e FROM a LATERAL VIEW {rows} g AS p, e{self.where('a')}"

    def query(self) -> str:
        shapes = [self.grouping, self.total, self.join, self.asof_join, self.window, self.subquery, self.set_operation]
        shapes += [self.top_rows, self.top_ranks, self.totals, self.generation]
        return self.rng.choice([*shapes, *[self.projection] * 5])()
