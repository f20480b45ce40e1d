"""The log_features task against the features' definitions."""

import gzip
import math
from collections import Counter
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

HEADER = "case:concept:name,concept:name,time:timestamp\n"


def random_events(rng, count=150):
    start = datetime(2023, 12, 20, tzinfo=timezone.utc)
    draws = zip(rng.integers(0, 25, count), rng.choice(list("abcd"), count), rng.integers(0, 200, count), strict=True)
    return [(f"c{case}", activity, start + timedelta(minutes=337 * int(slot))) for case, activity, slot in draws]


def features(events):
    events = sorted(events, key=lambda event: event[2])
    cases = [[event for event in events if event[0] == case] for case in {event[0] for event in events}]
    hours = sum((case[-1][2] - case[0][2]).total_seconds() for case in cases) / 3600
    span = (events[-1][2] - events[0][2]).total_seconds() / 3600
    counts = Counter(event[1] for event in events).values()
    return [
        len(events) / len(cases),
        hours / len(cases) / span if span else 0,
        np.mean([len(case) - len({event[1] for event in case}) for case in cases]),
        len(counts) / 100,
        hours / max(len(events) - len(cases), 1),
        math.log(len(cases), 10_000),
        -sum(count / len(events) * math.log2(count / len(events)) for count in counts),
        len({tuple(event[1] for event in case) for case in cases}) / len(cases),
    ]


def as_csv(events, spell=datetime.isoformat):
    return HEADER + "".join(f'{case},{activity},"{spell(time)}"\n' for case, activity, time in events)


def as_xes(events):
    def event(activity, time, transition):
        return (
            f'<event><string key="concept:name" value="{activity}"><string key="concept:name" value="nested"/></string>'
            f'<date key="time:timestamp" value="{time.isoformat()}"/>{transition}</event>\n'
        )

    started, complete = (f'<string key="lifecycle:transition" value="{word}"/>' for word in ("start", "COMPLETE"))
    traces = (
        "".join(event(a, t, started) + event(a, t, complete if a < "c" else "") for c, a, t in events if c == case)
        for case in [*dict.fromkeys(case for case, _, _ in events), "empty"]
    )
    return '<log xmlns="http://www.xes-standard.org/">\n' + "".join(f"<trace>{t}</trace>" for t in traces) + "</log>"


def describe(quinkit, ranks=1, **keys):
    return quinkit.cluster(ranks, task="log_features", **keys)


def test_many_logs_in_both_formats_on_any_ranks(quinkit, rng):
    logs = [random_events(rng, 10 * number + 1) for number in range(14)]
    for number, events in enumerate(logs):
        if number % 2:
            quinkit.save(f"log {number}.XES.gz", gzip.compress(as_xes(events).encode()))
        else:
            quinkit.save(f"log {number}.csv", as_csv(events))
    result = describe(quinkit, logs="log *")
    np.testing.assert_allclose(result["features"], [features(events) for events in logs], atol=1e-12)
    assert result["names"].tolist() == [f"log {number}".encode() for number in range(14)]
    first = quinkit.bits()
    quinkit.run("--fresh", "--max-steps", 1, ranks=2, status=75, OMP_NUM_THREADS="1")
    quinkit.run(ranks=3)
    assert quinkit.bits() == first
    (quinkit.folder / "log 0.csv").rename(quinkit.folder / "log 00.csv")
    quinkit.run()
    assert quinkit.results()["names"][0] == b"log 00"


def test_per_event_is_the_log_cut_off_there(quinkit, rng):
    logs = [random_events(rng), random_events(rng, 40)]
    paths = [quinkit.save(f"{number}.csv", as_csv(events)) for number, events in enumerate(logs)]
    result = describe(quinkit, 3, logs=paths, per="event")
    ordered = [sorted(events, key=lambda event: event[2]) for events in logs]
    expected = [features(events[: end + 1]) for events in ordered for end in range(len(events))]
    np.testing.assert_allclose(result["features"], expected, atol=1e-12)
    assert result["offsets"].tolist() == [0, 150, 190] and result["keys"][149:151].tolist() == [b"0", b"1"]


def test_times_as_people_write_them(quinkit, rng):
    events = random_events(rng)
    patterns = ["%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%b %d, %Y %H:%M UTC"]
    patterns += ["%d-%B-%Y %H:%M:%S,%f", "%Y%m%dT%H%M%SZ"]
    spellings = [lambda time, pattern=pattern: time.strftime(pattern) for pattern in patterns]
    spellings.append(lambda time: time.astimezone(timezone(timedelta(minutes=30 * (time.hour - 12)))).isoformat(" "))
    paths = [quinkit.save(f"{number}.csv", as_csv(events, spell)) for number, spell in enumerate(spellings)]
    paths.append(quinkit.save("sheet.csv", "\ufeffExport of cases\r\n\r\n" + as_csv(events).upper().replace(",", ";")))
    np.testing.assert_allclose(describe(quinkit, logs=paths)["features"], [features(events)] * len(paths))
    for name, spell in {"mdy": lambda t: t.strftime("%m/%d/%y %H:%M"), "seconds": datetime.timestamp}.items():
        quinkit.refuses("line 2", "time_format", task="log_features", logs=quinkit.save("x.csv", as_csv(events, spell)))
        np.testing.assert_allclose(describe(quinkit, logs="x.csv", time_format=name)["features"], [features(events)])


@pytest.mark.parametrize(
    "name, content, phrases",
    [
        ("x.csv", HEADER + "1,a,2024-03-01\n1,b,\n", ["line 3", "missing"]),
        ("x.csv", HEADER + "1,a,01/01/2024\n1,b,03/04/2024\n", ["line 3", "ambiguous", "time_format"]),
        ("x.csv", HEADER + "1,a,13/01/2024\n1,b,01/14/2024\n", ["line 2", "line 3"]),
        ("x.csv", HEADER + "1,a,2023-02-29\n", ["line 2", "calendar"]),
        ("x.csv", HEADER + "1,a,2024-03-01 10:00 CST\n", ["line 2", "offset"]),
        ("x.csv", "id,concept:name,time:timestamp\n1,a,2024-03-01\n", ["'case'", "id"]),
        ("x.xes", '<log>\n<trace>\n<event><string key="concept:name" value="a"/></event>', ["line 3", "missing"]),
        ("x.xes", "<log>\n<trace>", ["line 2", "cut off"]),
        ("x.xes", "<log>" + "<list>" * 200, ["nested"]),
        ("x.xes", '<log><trace><event><id key="lifecycle:transition" value="x"/></event></trace></log>', ["lifecycle"]),
    ],
    ids=range(10),
)
def test_refusals(quinkit, name, content, phrases):
    quinkit.refuses(name, *phrases, task="log_features", logs=quinkit.save(name, content))
