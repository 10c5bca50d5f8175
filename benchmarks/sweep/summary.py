"""Reduce the sweep's rows to one for each name, and list what misses a target."""

import pandas as pd

QUICK_SECONDS = 0.02  # below this, a call's time is mostly the interpreter's
MOST_OVER_FLOOR, MOST_GROWTH = 5, 12
_INTERFACES = {"float64": "Other types", "alone": "Pipeline", "serial": "Parallel search"}


def with_ratios(rows):
    """Add each time over its yardstick's, and over that for a tenth of the samples."""
    keys, measures = ["Name", "Call", "Channels", "Samples"], ["Seconds", "Peak bytes"]
    smaller = rows[keys + measures].assign(Samples=10 * rows["Samples"])
    smaller = rows[keys].merge(smaller, "left").set_index(rows.index)
    is_long = rows["Seconds"] >= QUICK_SECONDS
    ratio = rows["Seconds"] / rows["Its seconds"]
    is_peer = rows["Beside"].notna() & ~rows["Beside"].isin(["floor", *_INTERFACES])
    return rows.assign(
        ratio=ratio,
        over_peer=ratio.where(is_peer),
        over_floor=ratio.where(is_long & (rows["Beside"] == "floor")),
        time_growth=(rows["Seconds"] / smaller["Seconds"]).where(is_long),
        memory_growth=rows["Peak bytes"] / smaller["Peak bytes"],
    )


def gaps(rows, reasons):
    """Return the rows that miss a target."""
    rows = with_ratios(rows)
    misses = (
        (rows["over_peer"] > 1)
        | ((rows["over_floor"] > MOST_OVER_FLOOR) & (rows["Name"].map(reasons) == ""))
        | (rows[["time_growth", "memory_growth"]].max(axis=1) > MOST_GROWTH)
        | ((rows["Beside"] == "serial") & (rows["ratio"] > 1))
    )
    columns = "Name Channels Samples Call Seconds Beside ratio time_growth memory_growth"
    return rows.loc[misses, columns.split()]


def summary(rows, reasons):
    groups = with_ratios(rows).groupby("Name", sort=False)
    return pd.DataFrame([_summarise(name, group, reasons[name]) for name, group in groups])


def _summarise(name, rows, reason):
    calls = rows[rows["Call"] == rows["Call"].iloc[0]]
    slowest = calls.loc[calls["Seconds"].idxmax()]
    peers = rows.dropna(subset="over_peer")
    beside = rows.groupby("Beside")["ratio"].max()
    growth = [_figure(rows[column].max()) for column in ("time_growth", "memory_growth")]
    return {
        "Name": name,
        "Slowest input": f"{slowest['Channels']} × {slowest['Samples']:,}",
        "Its time, s": f"{slowest['Seconds']:.2g}",
        "Speed-up": f"{1 / peers['over_peer'].max():.1f} ({peers['Beside'].iloc[0]})"
        if len(peers)
        else "–",
        "Over the floor": _figure(rows["over_floor"].max()),
        "Growth": " / ".join(growth),
        **{title: _figure(beside.get(key)) for key, title in _INTERFACES.items()},
        "Why over five times the floor": reason * bool(rows["over_floor"].max() > MOST_OVER_FLOOR),
    }


def _figure(ratio):
    return "–" if pd.isna(ratio) else f"{ratio:.{int(ratio < 20)}f}"
