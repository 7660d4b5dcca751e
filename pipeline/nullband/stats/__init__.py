"""Every statistic: arrays and a Generator in, frozen results out, no I/O.

A frame of judgements becomes `Judged`, its arrays. A set of pairs is counted into `Cells`, and gets
a verdict in a `Reading`. `results.tables` turns those into rows.

docs/methods.md defines each figure. A figure that is undefined is None, never 0 or 1.

SciPy's parts are slow to load. With a bare `import scipy`, a command loads only what it calls.

Only temperature, Platt and the history depend on the order of the rows.
"""
